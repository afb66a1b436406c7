"""The Panda's visual meshes: where they are installed, their cache, and a model dressed in them."""

from typing import Any


def __getattr__(name: str) -> Any:
    """`add_visual_meshes` needs MuJoCo, which finding the meshes for a URDF does not."""
    if name != "add_visual_meshes":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from panda_core.meshes.dressing import add_visual_meshes

    return add_visual_meshes
