"""The ways in which `Panda` reaches an arm."""
