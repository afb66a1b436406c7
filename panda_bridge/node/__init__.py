"""`bridge_node`."""
