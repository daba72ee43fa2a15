"""Volumes, meshes, cameras and the measures between them, in LPS millimetres."""
