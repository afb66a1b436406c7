"""Control laws. Each takes a `Dynamics` that stands at the arm's state, and returns torques."""
