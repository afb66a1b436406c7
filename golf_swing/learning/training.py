"""Trains a policy with Stable-Baselines3's PPO, and measures it. It needs the extra `train`."""

import json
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

from golf_swing.learning.playing import NAME, OPTIONS_FILE, POLICY_FILE, saved_options
from panda_core.errors import ParameterError
from panda_core.learning.sb3 import make_vec_env

_COUNT = 64
_SAVE_PERIOD = 60.0
_HEAD_STARTS = 0.5  # Few swings would ever get to the top by chance.
_LEARNING_RATE = 4e-4
_NETWORK: dict[str, Any] = {"net_arch": [128, 128], "log_std_init": -1.2}


def _save(agent: PPO, folder: Path) -> None:
    draft = folder / f"new_{POLICY_FILE}"
    agent.save(draft)
    draft.replace(folder / POLICY_FILE)


class _Supervisor(BaseCallback):
    """Shows progress, saves now and then, and ends the run when its time is up or on Ctrl-C."""

    def __init__(self, folder: Path, bar: tqdm) -> None:
        super().__init__()
        self.interrupted = False
        self._folder, self._bar = folder, bar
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
            _save(agent, self._folder)


def train(folder: Path, minutes: float, seed: int, options: dict[str, Any]) -> None:
    """Go on from the checkpoint in `folder`, if there is one, whose options then hold."""
    torch.set_num_threads(1)  # The network is small, and the physics needs the cores.
    resumes = (folder / POLICY_FILE).exists()
    saved = saved_options(folder) if resumes else {"action": "posture"} | options
    if differing := [name for name, value in options.items() if saved.get(name) != value]:
        raise ParameterError(f"{folder} was trained with another {differing[0]}; name a new folder")
    envs = make_vec_env(NAME, _COUNT, **saved, head_starts=_HEAD_STARTS)
    if resumes:
        agent = PPO.load(folder / POLICY_FILE, envs, device="cpu")
        agent.set_random_seed(seed + agent.num_timesteps)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / OPTIONS_FILE).write_text(json.dumps(saved, indent=2))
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
        supervisor = _Supervisor(folder, bar)
        usual = signal.signal(signal.SIGINT, lambda *_: setattr(supervisor, "interrupted", True))
        agent.learn(2**60, supervisor, reset_num_timesteps=not resumes)
        signal.signal(signal.SIGINT, usual)
    _save(agent, folder)


def load_policies(folder: Path) -> list[Callable[[np.ndarray], np.ndarray]]:
    """The trained one, and the same network as it is before any training. Neither explores."""
    trained = PPO.load(folder / POLICY_FILE, device="cpu").policy
    torch.manual_seed(0)
    untrained = type(trained)(
        trained.observation_space, trained.action_space, lambda _: 0.0, **_NETWORK
    )
    return [partial(_decide, policy) for policy in (trained, untrained)]


def _decide(policy: Any, observations: np.ndarray) -> np.ndarray:
    return policy.predict(observations, deterministic=True)[0]
