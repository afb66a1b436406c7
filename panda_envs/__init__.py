"""Gymnasium environments on the nodes' model and control laws. Importing registers them."""

from panda_core.learning.envs import register

register("PandaMujoco/Reach-v0", "panda_envs.reach:Reach", steps=50)
register("PandaMujoco/PickPlace-v0", "panda_envs.pick_place:PickPlace", steps=200)
