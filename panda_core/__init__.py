"""What the robot is: names, limits, model files and dynamics terms."""
