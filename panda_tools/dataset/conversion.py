"""Turns the takes of bags into the columns of a schema, or into those of version 0."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from panda_control.client.state import ArmModel
from panda_control.settings import ControllerSettings
from panda_core.cameras import SIZES
from panda_core.robot import READY
from panda_envs.actions import ActionTargets, turns_from
from panda_envs.datasets.episode import Episode, Film, names_of
from panda_envs.schema import STATE, Schema, column_of
from panda_envs.task import State
from panda_tools.dataset import replay
from panda_tools.dataset.bags import Take
from panda_tools.report.bag import BagError

_FRESH, _NEAR = 0.5, 0.06  # Seconds, and metres. An older target counts while the TCP is near it.


class Cut(NamedTuple):
    """A take's columns, and the bag's time of each frame. It lasts `delay` seconds longer."""

    take: Take
    times: np.ndarray
    columns: dict[str, np.ndarray]
    names: Mapping[str, Sequence[str]]
    delay: float = 0.0


@dataclass(frozen=True)
class Conversion:
    """With no `schema`, an action is the next frame's angles and width, and no picture is scaled.

    With no `cameras`, each take gives all that it has.
    """

    fps: int
    cameras: Sequence[str] | None
    schema: Schema | None = None
    gains: ControllerSettings = field(default_factory=ControllerSettings)

    def cut(self, take: Take) -> Cut:
        times = take.times(self.fps)
        if self.schema:
            return self._cut_for(self.schema, take, times)
        joints = take.joints(times)
        wanted, references = joints[1:].copy(), take.references(times[1:])
        np.copyto(wanted[:, :7], references, where=np.isfinite(references))
        columns = _columns(joints[:-1], wanted)
        names = [*take.robot.joints, "width"][: joints.shape[1]]
        return Cut(take, times[:-1], columns, dict.fromkeys(columns, names))

    @contextlib.contextmanager
    def pictures(self, cut: Cut) -> Iterator[Mapping[str, Iterator[np.ndarray]]]:
        with cut.take.pictures(cut.times, self.cameras) as pictures:
            if schema := self.schema:
                pictures = {
                    name: (_fitted(rgb, schema.image_size) for rgb in each)
                    for name, each in pictures.items()
                }
            yield pictures

    def episode(self, cut: Cut) -> Episode:
        videos = {}
        with self.pictures(cut) as pictures:
            for name, each in pictures.items():
                film = Film(self.fps)
                for rgb in each:
                    film.add(rgb)
                videos[name] = film.finish()
        return Episode(cut.columns, cut.names, videos, cut.take.robot.name, self.fps)

    def _cut_for(self, schema: Schema, take: Take, even: np.ndarray) -> Cut:
        if schema.has_gripper and not take.has_width:
            raise BagError(f"{take.path} lacks the gripper's width, which the first bag has")
        model, q = ArmModel(take.scene, take.arm.name), take.joints(even)[:, :7]
        steps = replay.slowness(q, model.fk(q), self.fps, schema.action, self.gains)
        # The episode's own clock runs on where the bag's is too fast for the controller.
        clock = np.r_[0, steps.cumsum()] / self.fps
        ticks = np.arange(int(np.ceil(clock[-1] * self.fps - 1e-6)) + 1) / self.fps
        times, path = np.interp(ticks, clock, even), _Paths(schema, take, model)
        actions = replay.leading(
            lambda at: path.wanted(np.interp(at, clock, even)),
            lambda at: path.actual(np.interp(at, clock, even)),
            ticks,
            schema.action,
        )
        if schema.has_gripper:
            actions = np.c_[actions, replay.grips(times, *take.fingers(), take.gripper)]
        actions = actions.clip(*schema.action_bounds(take.arm.robot))
        columns = _columns(path.states(times[:-1]), actions)
        return Cut(take, times[:-1], columns, names_of(schema), clock[-1] - np.ptp(even))


def schema_for(
    take: Take, action: str, fps: int, cameras: Sequence[str] | None, size: Any = None
) -> Schema:
    """By default with all of the take's cameras, at the size of the first one's pictures."""
    with take.pictures(take.times(fps), cameras) as pictures:
        names = tuple(pictures)
        if names and not size:
            size = np.clip(next(pictures[names[0]]).shape[1::-1], *SIZES) // 2 * 2
    size = Schema.image_size if size is None else tuple(map(int, size))
    return Schema(action, fps, names, size, take.has_width)


class _Paths:
    """What a take's arm did and what it was asked to do, in the terms of a schema's actions."""

    def __init__(self, schema: Schema, take: Take, model: ArmModel) -> None:
        self._schema, self._take, self._fk = schema, take, model.fk
        self._down = model.fk(READY)[:3, :3]
        self._targets = []
        stamps, q = take.joint_targets()
        self._targets.append((stamps, self._from_joints(q), self._fk(q)[:, :3, 3]))
        if schema.is_cartesian:
            stamps, poses = take.pose_targets()
            self._targets.append((stamps, self._from_poses(poses), poses[:, :3, 3]))

    def states(self, times: np.ndarray) -> np.ndarray:
        joints = self._take.joints(times)
        q, poses = joints[:, :7], self._fk(joints[:, :7])
        targets = ActionTargets(self._schema, self._take.arm.robot, self._down)
        turns: dict[str, Any] = targets.orientation_of(poses[:, :3, :3])
        tcp, unused = poses[:, :3, 3], np.zeros_like(q)
        state = State(q, unused, tcp, width=joints[:, -1], objects={}, goal=tcp, **turns)
        return self._schema.state_rows(state)

    def actual(self, times: np.ndarray) -> np.ndarray:
        return self._from_joints(self._take.joints(times)[:, :7])

    def wanted(self, times: np.ndarray) -> np.ndarray:
        """A reference, or else the newest target, or else what the arm did."""
        q, references = self._take.joints(times)[:, :7], self._take.references(times)
        has_none = np.isnan(references[:, 0])
        result = self._from_joints(np.where(has_none[:, None], q, references))
        newest = np.full(len(times), -np.inf)
        for stamps, values, points in self._targets:
            if len(stamps):
                last = (np.searchsorted(stamps, times, "right") - 1).clip(0)
                sent = stamps[last]
                is_near = np.linalg.norm(points[last] - self._fk(q)[:, :3, 3], axis=1) < _NEAR
                holds = has_none & (newest < sent) & (sent <= times)
                holds &= is_near | (times - sent < _FRESH)
                result[holds], newest[holds] = values[last[holds]], sent[holds]
        return result

    def _from_joints(self, q: np.ndarray) -> np.ndarray:
        return self._from_poses(self._fk(q)) if self._schema.is_cartesian else q

    def _from_poses(self, poses: np.ndarray) -> np.ndarray:
        return np.c_[poses[:, :3, 3], turns_from(self._down, poses[:, :3, :3])]


def _columns(states: np.ndarray, actions: np.ndarray) -> dict[str, np.ndarray]:
    return {column_of(STATE): states.astype(np.float32), "action": actions.astype(np.float32)}


def _fitted(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Cut to that shape about its middle, and scaled. An odd side only loses its last pixels."""
    width, height = size
    if (rgb.shape[1] // 2 * 2, len(rgb) // 2 * 2) == size:
        return rgb[:height, :width]
    return np.asarray(ImageOps.fit(Image.fromarray(rgb), size))
