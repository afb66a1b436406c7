"""The collision check that the planner, the controller and the IK node share."""
