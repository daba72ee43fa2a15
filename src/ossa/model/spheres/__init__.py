"""Tang and Ellis's hybrid description of a bone: inscribed spheres, and rays from their centres."""
