"""From a label to a clean, evenly meshed surface."""
