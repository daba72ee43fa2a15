"""Surface to surface, with no image."""
