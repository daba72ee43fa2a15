"""Correspondence between subjects: scan to scan, and surface to surface."""
