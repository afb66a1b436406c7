"""Episodes in LeRobot's format. All but `schema_of` needs the extra `dataset`."""

from panda_envs.datasets.recipe import schema_of

__all__ = ["schema_of"]
