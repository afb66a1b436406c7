"""Prints the processor's seconds for a step of robosuite's Lift with two cameras at 224.

robosuite needs an older MuJoCo, so it is installed by hand, in an environment of its own.
"""

import statistics
import sys
import time

import mujoco
import numpy as np
import robosuite


def _without_effects(xml: str) -> str:
    quality = '<visual><quality shadowsize="0" offsamples="0"/></visual>'
    return xml.replace("</mujoco>", f"{quality}</mujoco>")


def main(is_plain: bool) -> None:
    """If `is_plain`, it draws as we do: with no shadows, reflections or smooth edges."""
    cameras = ["agentview", "robot0_eye_in_hand"]
    env = robosuite.make(
        "Lift", robots="Panda", camera_names=cameras, camera_heights=224, camera_widths=224
    )
    if is_plain:
        env.set_xml_processor(_without_effects)
    env.reset()
    flags = env.sim._render_context_offscreen.scn.flags
    flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = not is_plain
    times = []
    for _ in range(11):
        started = time.process_time()
        env.step(np.zeros(env.action_dim))
        times.append(time.process_time() - started)
    env.close()
    print(statistics.median(times))


if __name__ == "__main__":
    main("plain" in sys.argv)
