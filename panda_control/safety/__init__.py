"""The filter between any torque and a real arm, and its stop."""
