"""Records episodes of any schema as they happen."""

from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import PandaError, ParameterError
from panda_envs.datasets.episode import Frames
from panda_envs.datasets.lerobot import Dataset
from panda_envs.datasets.recipe import entries_for, require_storable
from panda_envs.schema import STATE, Schema


class Recording:
    """Adds episodes to a new folder, or to one that was recorded with the same schema and robot.

    Use it in a `with` block, which locks the folder. `task` is the sentence that describes the new
    episodes, and may differ from that of earlier ones. An episode that is not kept leaves nothing.
    """

    def __init__(self, folder: str | Path, schema: Schema, task: str, robot: str = "panda") -> None:
        require_storable(schema)
        recipe = {"source": "recording", "robot": robot, **entries_for(schema)}
        self.schema, self._robot = schema, robot
        self._dataset = Dataset(Path(folder).expanduser(), recipe, task, is_live=True)
        self._encoder: ThreadPoolExecutor | None = None
        self._frames: Frames | None = None
        self._waiting: deque[Future] = deque()
        self.length = 0
        """The frames of the open episode."""

    def __enter__(self) -> "Recording":
        self._dataset.__enter__()
        self._encoder = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *exception: Any) -> None:
        self.discard()
        if encoder := self._encoder:
            self._encoder = None
            encoder.shutdown()
            self._dataset.__exit__(*exception)

    @property
    def count(self) -> int:
        """The episodes in the folder."""
        return self._dataset.count

    @property
    def is_open(self) -> bool:
        """Whether an episode has started, and is neither kept nor discarded."""
        return self._frames is not None

    def start(self) -> None:
        if not self._encoder:
            raise PandaError("a Recording works only inside its `with` block")
        if self.is_open:
            raise PandaError("an episode is open; keep or discard it first")
        self._frames = Frames(self.schema)

    def add(self, observation: Mapping[str, Any], action: ArrayLike) -> None:
        """Add an observation of `ArmEnv`, with the action that was commanded on seeing it.

        It returns at once, since another thread encodes the pictures.
        """
        if not (self._frames and self._encoder):
            raise PandaError("no episode is open; start one first")
        copies, action = self._checked(observation, action)
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        self._waiting.append(self._encoder.submit(self._frames.add, copies, action))
        self.length += 1

    def keep(self) -> bool:
        """End the open episode, and return whether it had any frames to save.

        It returns when the episode is on the disk, so bring the arm to rest first.
        """
        try:
            if not (self._frames and self.length):
                return False
            for frame in self._waiting:
                frame.result()
            self._dataset.add(self._frames.finish(self._robot))
            return True
        finally:
            self.discard()

    def discard(self) -> None:
        while self._waiting:
            self._waiting.pop().cancel()
        self._frames, self.length = None, 0

    def _checked(self, observation: Mapping[str, Any], action: ArrayLike) -> tuple[dict, Any]:
        """Copies, as the caller may use its arrays again."""
        schema, parts = self.schema, {key: np.array(each) for key, each in observation.items()}
        action = np.array(action, float)
        for name, values, names in (
            ("state", parts.get(STATE), schema.state_names),
            ("action", action, schema.action_names),
        ):
            if values is None or values.shape != (len(names),) or not np.isfinite(values).all():
                raise ParameterError(f"the {name} must be {len(names)} numbers, not {values}")
        shape = *schema.image_size[::-1], 3
        for name in schema.cameras:
            if name not in parts or (parts[name].shape, parts[name].dtype) != (shape, np.uint8):
                raise ParameterError(f"the picture of {name} must be uint8 {shape}")
        return parts, action
