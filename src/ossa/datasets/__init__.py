"""The synthetic phantom."""
