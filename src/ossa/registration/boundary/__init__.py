"""The last step, from a warped surface on to the scan's own boundary."""
