"""`bridge_guard`."""
