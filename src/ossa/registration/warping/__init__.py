"""The B-spline transform between two scans."""
