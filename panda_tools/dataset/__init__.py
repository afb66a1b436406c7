"""`panda-dataset`: LeRobot datasets from a task's expert or from bags."""
