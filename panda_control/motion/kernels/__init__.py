"""The search for a way round obstacles, compiled by numba when it is first needed."""
