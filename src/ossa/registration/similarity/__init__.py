"""Intensities, and how alike two images are."""
