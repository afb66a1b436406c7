"""The compiled parts of the collision check."""
