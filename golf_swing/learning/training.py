"""Trains a policy with Stable-Baselines3's PPO, and measures it. It needs the extra `train`."""

import signal
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from tqdm import tqdm

from golf_swing.learning.checkpoint import POLICY_FILE, Checkpoint
from golf_swing.learning.playing import NAME
from panda_core.errors import PandaError
from panda_core.learning.policy_files import policy_content
from panda_core.learning.sb3 import make_vec_env

_COUNT = 64
_SAVE_PERIOD = 60.0
_HEAD_STARTS = 0.5  # Few swings would ever get to the top by chance.
_LEARNING_RATE = 4e-4
_NETWORK: dict[str, Any] = {"net_arch": [128, 128], "log_std_init": -1.2}


def _load(path: Path, envs: Any = None) -> PPO:
    try:
        return PPO.load(path, envs, device="cpu")
    except Exception as error:  # PyTorch, pickle and Stable-Baselines3 each have their own.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise PandaError(
            f"{path} cannot be loaded ({cause}); restore it, or name another folder"
        ) from None


class _Supervisor(BaseCallback):
    """Shows progress, saves now and then, and ends the run when its time is up or on Ctrl-C."""

    def __init__(self, checkpoint: Checkpoint, bar: tqdm) -> None:
        super().__init__()
        self.interrupted = False
        self._checkpoint, self._bar = checkpoint, bar
        self._started = self._saved = time.monotonic()

    def share_left(self, _: float = 0.0) -> float:
        return max(1 - (time.monotonic() - self._started) / self._bar.total, 0)

    def _on_step(self) -> bool:
        return not self.interrupted and self.share_left() > 0

    def _on_rollout_start(self) -> None:
        agent: Any = self.model
        agent.learning_rate = rate = _LEARNING_RATE * max(self.share_left(), 0.1)
        agent.lr_schedule = lambda _: rate
        if episodes := agent.ep_info_buffer:
            reward, hits = np.mean([e["r"] for e in episodes]), np.mean(agent.ep_success_buffer)
            self._bar.set_postfix_str(
                f"{agent.num_timesteps:,} steps, reward {reward:.2f}, {hits:.0%} struck", False
            )
        self._bar.update(round((1 - self.share_left()) * self._bar.total) - self._bar.n)
        if time.monotonic() - self._saved > _SAVE_PERIOD:
            self._saved = time.monotonic()
            self._checkpoint.save(policy_content(agent))


def train(checkpoint: Checkpoint, minutes: float, seed: int) -> None:
    torch.set_num_threads(1)  # The network is small, and the physics needs the cores.
    envs = make_vec_env(NAME, _COUNT, **{"head_starts": _HEAD_STARTS} | checkpoint.options)
    if checkpoint.resumes:
        agent = _load(checkpoint.policy, envs)
        agent.set_random_seed(seed + agent.num_timesteps)
    else:
        agent = PPO(
            "MlpPolicy",
            envs,
            n_steps=60,
            batch_size=480,
            n_epochs=6,
            gamma=0.99,
            policy_kwargs=_NETWORK,
            seed=seed,
            device="cpu",
        )
    with tqdm(total=max(round(60 * minutes), 1), desc="training", unit="s") as bar:
        supervisor = _Supervisor(checkpoint, bar)
        usual = signal.signal(signal.SIGINT, lambda *_: setattr(supervisor, "interrupted", True))
        try:
            agent.learn(2**60, supervisor, reset_num_timesteps=not checkpoint.resumes)
            checkpoint.save(policy_content(agent))
        finally:
            signal.signal(signal.SIGINT, usual)


def load_policies(folder: Path) -> list[Callable[[np.ndarray], np.ndarray]]:
    """The trained one, and the same network as it is before any training. Neither explores."""
    trained = _load(folder / POLICY_FILE).policy
    torch.manual_seed(0)
    untrained = type(trained)(
        trained.observation_space, trained.action_space, lambda _: 0.0, **_NETWORK
    )
    return [partial(_decide, policy) for policy in (trained, untrained)]


def _decide(policy: Any, observations: np.ndarray) -> np.ndarray:
    return policy.predict(observations, deterministic=True)[0]
