"""From many subjects to one model."""
