"""`panda-report`: what became of the torques in a recorded run."""
