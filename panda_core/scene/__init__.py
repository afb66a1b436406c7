"""The one description of a set-up, from which dynamics, collisions and the URDF all come."""

from panda_core.scene.objects import Box, Cylinder, Mesh, Sphere
from panda_core.scene.scene import Scene

__all__ = ["Box", "Cylinder", "Mesh", "Scene", "Sphere"]
