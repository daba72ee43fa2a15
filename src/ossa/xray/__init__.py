"""Radiographs rendered from volumes and meshes, and the edges found in them."""
