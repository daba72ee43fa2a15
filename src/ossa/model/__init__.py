"""The shape model, and how it is learned from matched surfaces."""
