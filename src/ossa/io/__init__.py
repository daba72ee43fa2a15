"""Files to ossa's types and back. Frames and units are converted here and nowhere else."""
