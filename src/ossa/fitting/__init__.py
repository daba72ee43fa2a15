"""One solver for pose and shape, and a module for each kind of evidence."""
