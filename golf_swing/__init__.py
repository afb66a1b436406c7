"""A full-body golfer: replays a captured swing, explains it, and learns one. It needs `golf`.

The world has z up and the golfer facing x. Importing registers the environment.
"""

from panda_core.learning.envs import register

register("PandaMujoco/GolfSwing-v0", "golf_swing.learning.task:GolfSwing", steps=1000)
