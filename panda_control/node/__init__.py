"""`controller_node`."""
