"""The environment, and training in it."""
