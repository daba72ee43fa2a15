"""Radiographs, and the many ways in which their geometry is given."""
