"""Learn Reach from a sparse reward, with Stable-Baselines3's SAC and hindsight experience replay.

Needs: pip install ".[envs,train]"
"""

import gymnasium
import torch
from stable_baselines3 import SAC, HerReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize

import panda_envs  # noqa: F401
from panda_core.learning.sb3 import make_vec_env

TASK, OPTIONS = "PandaMujoco/Reach-v0", {"observation": "goal", "action": "cartesian_target"}
torch.set_num_threads(1)

# Goals are in metres, and so vary far less than the other inputs.
scaled = VecNormalize(make_vec_env(TASK, 16, threads=1, **OPTIONS), norm_reward=False)
agent = SAC(
    "MultiInputPolicy",
    scaled,
    replay_buffer_class=HerReplayBuffer,
    learning_starts=1600,
    learning_rate=2e-3,
    gradient_steps=4,
    gamma=0.95,
    tau=0.02,
    ent_coef="auto_0.1",
    policy_kwargs={"net_arch": [64, 64]},
    seed=0,
    device="cpu",
)
agent.learn(25_000)

envs = gymnasium.make_vec(TASK, 200, **OPTIONS)
observations, _ = envs.reset(seed=1000)
for _ in range(50):
    actions, _ = agent.predict(scaled.normalize_obs(observations), deterministic=True)
    observations, *_, info = envs.step(actions)
print(f"{info['is_success'].mean():.1%} of 200 new goals are within 2 cm at the episode's end")
