"""Runs a policy that LeRobot has trained on PickPlace-v1, and counts its successes. No ROS.

python run_lerobot_policy.py CHECKPOINT DATASET; see docs/imitation.md.
"""

import argparse

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors

from panda_control import Panda
from panda_envs import columns_of
from panda_envs.datasets import schema_of
from panda_envs.deployment import run_policy
from panda_envs.starts import set_up
from panda_envs.tasks.pick_place import PickPlace

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("checkpoint", help="such as act/checkpoints/last/pretrained_model")
parser.add_argument("dataset", help="the folder on which the policy was trained")
parser.add_argument("--episodes", type=int, default=30)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

config = PreTrainedConfig.from_pretrained(options.checkpoint)
network = get_policy_class(config.type).from_pretrained(options.checkpoint, config=config)
on_device = {"device_processor": {"device": config.device}}
before, after = make_pre_post_processors(
    config, options.checkpoint, preprocessor_overrides=on_device
)


def policy(observation):
    batch = {name: torch.tensor(each) for name, each in columns_of(observation).items()}
    # LeRobot wants a picture with its colours first, and from 0 to 1.
    batch |= {name: each.permute(2, 0, 1) / 255 for name, each in batch.items() if each.ndim == 3}
    return after(network.select_action(before(batch)))[0].numpy()


schema, task = schema_of(options.dataset), PickPlace()
trained_with = {
    name: getattr(schema, name) for name in ("action", "control_rate", "cameras", "image_size")
}
random, successes = np.random.default_rng(options.seed), 0
with Panda.simulated(task.scene) as arm:
    for episode in range(options.episodes):
        arm.world.reset()
        goal = set_up(arm, task, random)
        network.reset()
        info = run_policy(arm, "PandaMujoco/PickPlace-v1", policy, goal=goal, **trained_with)
        successes += info["is_success"]
        print(f"episode {episode}: the cube ends {1000 * info['distance']:.0f} mm from its goal")
print(f"{successes} of {options.episodes} succeeded")
