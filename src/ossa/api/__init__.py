"""What `import ossa` offers: each function takes paths or objects."""
