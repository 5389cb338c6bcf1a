"""A series as a bundle that can be shared."""
