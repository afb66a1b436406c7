"""How a scene looks at each of the cameras' qualities."""

from collections.abc import Collection

import mujoco

from panda_core.meshes.dressing import add_visual_meshes, lighten_primitives
from panda_core.render.renderer import PLAIN, Style
from panda_core.render.shortcuts import HIDDEN_GROUP
from panda_core.scene import Scene


def style_of(quality: str) -> Style:
    return Style(shadows=True, reflections=True) if quality == "fine" else PLAIN


def model_to_draw(scene: Scene, quality: str, hidden: Collection[str] = ()) -> mujoco.MjModel:
    """It has the scene's coordinates, bodies and cameras. Geoms named in `hidden` are not drawn."""
    spec = scene.spec.copy()
    spec.compiler.discardvisual = False
    for geom in spec.geoms:
        if geom.name in hidden:
            geom.group = HIDDEN_GROUP
    if quality != "fast":
        add_visual_meshes(spec, simplified=quality == "meshes")
    if quality != "fine":
        lighten_primitives(spec, scene.model, [body for arm in scene.arms for body in arm.bodies])
    model = spec.compile()
    # These set the near and far planes and the free camera, and would follow the new geoms.
    model.stat.extent, model.stat.center = scene.model.stat.extent, scene.model.stat.center
    return model
