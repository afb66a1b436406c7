"""Lets surfaces slide. Under MuJoCo's defaults, what an arm presses and draws along hops."""

from collections.abc import Sequence

import mujoco

from panda_core.arms import Arm

# As in panda.xml. The impedance starts from zero, and is nearly rigid at 0.5 mm.
SOLREF, SOLIMP = (0.01, 1.0), (0.0001, 0.99, 0.0005, 0.5, 2.0)
_DEFAULTS = [0.02, 1.0, 0.9, 0.95, 0.001, 0.5, 2.0]


def soften_first_touch(spec: mujoco.MjSpec, arms: Sequence[Arm]) -> None:
    """Of each geom that has MuJoCo's defaults, but for a gripper's, which must hold fast."""
    wrists = {f"{arm.prefix}link7" for arm in arms}
    pending = [(spec.worldbody, False)] if arms else []
    while pending:
        body, is_tool = pending.pop()
        if is_tool and body.joints:
            continue
        for geom in body.geoms:
            if [*geom.solref, *geom.solimp] == _DEFAULTS:
                geom.solref, geom.solimp = SOLREF, SOLIMP
        pending += [(child, is_tool or body.name in wrists) for child in body.bodies]
