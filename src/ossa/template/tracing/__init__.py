"""From clicks on a few slices to a label."""
