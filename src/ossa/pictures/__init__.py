"""Meshes, slices and radiographs, drawn without a display."""
