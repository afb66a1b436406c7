"""Nodes that show the scene and the arm to RViz and MoveIt."""
