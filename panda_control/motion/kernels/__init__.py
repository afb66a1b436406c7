"""The search for a way round obstacles and the timing of a path, compiled when first needed."""
