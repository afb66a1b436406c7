"""Episodes in LeRobot's format. It needs the extra `dataset`."""
