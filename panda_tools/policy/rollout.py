"""One episode of a DROID policy on an arm."""

from collections.abc import Callable
from typing import Any

import numpy as np

from panda_control import Panda
from panda_core.cameras import WRIST
from panda_core.errors import ParameterError
from panda_envs.arm_env import ArmEnv
from panda_envs.droid.cameras import IMAGE_SIZE, Images, padded, rgb_of
from panda_envs.droid.control import RATE
from panda_envs.schema import Schema
from panda_tools.policy.server import PolicyServer

_POLICY_SIZE = 224, 224


class Rollout:
    """`exterior` names the camera that the policy sees beside that on the wrist.

    Making one takes both pictures, so it fails before anything moves. `steps` counts the actions.
    """

    def __init__(self, arm: Panda, exterior: str, images: Images | None) -> None:
        self.schema = Schema("droid", RATE, (exterior, WRIST), IMAGE_SIZE)
        self.steps, self._arm, self._images = 0, arm, images
        self._new_env().observe()

    def run(
        self,
        server: PolicyServer,
        prompt: str,
        steps: int,
        horizon: int,
        record: Callable[[Any, np.ndarray], None] | None,
    ) -> None:
        """Run up to `horizon` actions of each chunk. However it ends, the arm is then stopped."""
        try:
            self._arm.enable_torque()
            env = self._new_env()
            while self.steps < steps:
                seen = env.observe()
                chunk = self._ask(server, env, self._question(env, seen, prompt))
                for row, action in enumerate(chunk[: min(horizon, steps - self.steps)]):
                    seen = env.observe() if record and row else seen
                    sent = env.step(np.r_[action[:7], action[7] > 0.5])  # As openpi's example.
                    self.steps += 1
                    if record:
                        record(seen, sent)
        finally:
            self._arm.stop()

    def _ask(self, server: PolicyServer, env: ArmEnv, question: dict[str, Any]) -> np.ndarray:
        """An arm whose clock runs on is brought to rest once the answer is a period late."""
        asked_at, is_held = self._arm.time, False

        def meanwhile() -> None:
            nonlocal is_held
            if not is_held and self._arm.time > asked_at + self.schema.step_time:
                env.hold()
                is_held = True

        chunk = server.infer(question, meanwhile)
        if self._arm.time > asked_at:
            env.resume()
        return chunk

    def _question(self, env: ArmEnv, seen: dict[str, Any], prompt: str) -> dict[str, Any]:
        exterior, wrist = (padded(seen[name], *_POLICY_SIZE) for name in self.schema.cameras)
        assert env.state.gripper
        return {
            "observation/exterior_image_1_left": exterior,
            "observation/wrist_image_left": wrist,
            "observation/joint_position": env.state.q[0],
            "observation/gripper_position": (1 - env.state.width / env.state.gripper.widest).clip(
                0, 1
            ),
            "prompt": prompt,
        }

    def _new_env(self) -> ArmEnv:
        return ArmEnv(self._arm, self.schema, images=self._pictures if self._images else None)

    def _pictures(self) -> dict[str, np.ndarray]:
        assert self._images
        given, names = self._images(), self.schema.cameras
        if not (hasattr(given, "keys") and given.keys() >= set(names)):
            raise ParameterError(f"--images must give a dict with {' and '.join(names)}")
        return {name: padded(rgb_of(name, given[name]), *IMAGE_SIZE) for name in names}
