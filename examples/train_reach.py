"""Train Reach with Stable-Baselines3's PPO, test it, and save it as reach.zip.

Needs: pip install ".[envs,train]"
Add --force to replace a reach.zip that holds anything else.
"""

import sys
from pathlib import Path

import gymnasium
import torch
from stable_baselines3 import PPO

import panda_envs  # noqa: F401
from panda_core.files import OutputError, Outputs
from panda_core.learning.policy_files import policy_content, policy_for
from panda_core.learning.sb3 import make_vec_env

TASK, FILE = "PandaMujoco/Reach-v0", Path("reach.zip")
try:
    outputs = Outputs({FILE: policy_for(TASK)}, force="--force" in sys.argv)
except OutputError as error:
    sys.exit(f"error: {error}")
torch.set_num_threads(1)  # The network is small, and the physics needs the cores.

agent = PPO(
    "MlpPolicy",
    make_vec_env(TASK, 64),
    n_steps=50,
    batch_size=400,
    gamma=0.9,
    learning_rate=lambda left: 2e-3 * left,
    policy_kwargs={"log_std_init": -0.7},
    seed=0,
    device="cpu",
)
agent.learn(300_000, progress_bar=True)
outputs.write({FILE: policy_content(agent)})

envs = gymnasium.make_vec(TASK, 200)
observations, _ = envs.reset(seed=1000)
for _ in range(50):
    observations, *_, info = envs.step(agent.predict(observations, deterministic=True)[0])
print(f"{info['is_success'].mean():.1%} of 200 new goals are within 2 cm at the episode's end")
