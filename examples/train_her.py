"""Learn Reach from a sparse reward, with Stable-Baselines3's SAC and hindsight experience replay.

Needs: pip install ".[envs,train]"
"""

import gymnasium
import torch
from stable_baselines3 import SAC, HerReplayBuffer

import panda_envs  # noqa: F401
from panda_core.learning.sb3 import make_vec_env

TASK, OPTIONS = "PandaMujoco/Reach-v0", {"observation": "goal", "action": "cartesian"}
torch.set_num_threads(1)

agent = SAC(
    "MultiInputPolicy",
    make_vec_env(TASK, 8, **OPTIONS),
    replay_buffer_class=HerReplayBuffer,
    learning_starts=800,
    learning_rate=2e-3,
    gradient_steps=4,
    gamma=0.9,
    policy_kwargs={"net_arch": [64, 64]},
    seed=0,
    device="cpu",
)
agent.learn(24_000)

envs = gymnasium.make_vec(TASK, 200, **OPTIONS)
observations, _ = envs.reset(seed=1000)
for _ in range(50):
    observations, *_, info = envs.step(agent.predict(observations, deterministic=True)[0])
print(f"{info['is_success'].mean():.1%} of 200 new goals are within 2 cm at the episode's end")
