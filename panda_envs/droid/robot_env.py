"""`RobotEnv`, with the calls, the action spaces and the keys of DROID's class of that name."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control import Panda, PlanningError
from panda_core.errors import ParameterError
from panda_envs.actions import require_action
from panda_envs.droid import cartesian
from panda_envs.droid.cameras import Cameras, Images, milliseconds
from panda_envs.droid.control import JOINT_STEP, RATE, START, joint_targets, send_joint_target
from panda_envs.droid.gripper import GRIPPER_STEP, PositionGripper

ACTION_SPACES = "cartesian_position", "joint_position", "cartesian_velocity", "joint_velocity"
_GRIPPER_SPACES = "position", "velocity", None
_TORQUES = (
    "joint_torques_computed",
    "prev_joint_torques_computed",
    "prev_joint_torques_computed_safened",
)
_REACH = np.outer([-1, 1], np.ones(3))  # Metres.


class RobotEnv:
    """DROID's environment on a `Panda`. Unless `do_reset` is false, making one moves the arm.

    Poses are the flange's: x, y, z, and the angles about the base's x, y and z. The last value of
    an action is for the gripper, whose position runs from 0, which is open, to 1.

    A "velocity" runs from -1 to 1, and is a step from where the arm is. A full one is 0.2 rad for a
    joint, 0.075 m and 0.15 rad for the flange, and a quarter of the gripper's travel. A Cartesian
    position is approached by one such step for each action. The fingers hold an object with 40 N.

    Args:
        action_space: `cartesian_position`, `joint_position`, `cartesian_velocity` or
            `joint_velocity`.
        gripper_action_space: `position` or `velocity`. By default, it is of the same kind.
        camera_kwargs: `image` and `resolution`, for `hand_camera` and for `varied_camera`.
        arm: By default, `Panda.simulated("droid.xml")`, which `close` then closes.
        images: Gives each camera's RGB picture or `Frame` by its name, as a real arm needs.
    """

    def __init__(
        self,
        action_space: str = "cartesian_velocity",
        gripper_action_space: str | None = None,
        camera_kwargs: Mapping[str, Any] | None = None,
        do_reset: bool = True,
        *,
        arm: Panda | None = None,
        images: Images | None = None,
    ) -> None:
        _require_spaces(action_space, gripper_action_space)
        self.action_space, self.gripper_action_space = action_space, gripper_action_space
        self.check_action_range = "velocity" in action_space
        self.DoF, self.control_hz = _size_of(action_space), RATE
        self.reset_joints = START.copy()
        self.randomize_high = np.array([0.1, 0.2, 0.1, 0.3, 0.3, 0.3])
        self.randomize_low = -self.randomize_high
        self._due, self._has_torque = -np.inf, False
        with ExitStack() as owned:
            self.arm = arm = arm or owned.enter_context(Panda.simulated("droid.xml"))
            self._flange, self._gripper = cartesian.Flange(arm.robot), PositionGripper(arm)
            self._cameras = Cameras(arm, camera_kwargs or {}, images)
            if do_reset:
                self.reset()
            self._owned = owned.pop_all()

    def __enter__(self) -> "RobotEnv":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the arm.

        An arm that was passed in stays open.
        """
        with self._owned:
            self._stop()

    def reset(self, randomize: bool = False) -> None:
        """Open the gripper, and make a planned move to `reset_joints`.

        Objects stay where they are.

        With `randomize`, the flange ends up to `randomize_low` and `randomize_high` from there.
        """
        self._stop()
        self._gripper.head_for(0.0)
        self._gripper.wait()
        goal = self.reset_joints
        if randomize:
            noise = np.random.uniform(self.randomize_low, self.randomize_high)
            pose = cartesian.moved(cartesian.as_values(self._flange.pose(goal)), noise)
            with suppress(PlanningError):  # As in DROID, the usual start then serves.
                goal = self.arm.plan(self._joints_for(pose, goal)).end
        self._move_to(goal)

    def step(self, action: ArrayLike) -> dict[str, Any]:
        """Send an action, wait until the next is due, and return its `create_action_dict`."""
        values = self._checked(action, self.action_space)
        if self.check_action_range and np.abs(values).max() > 1:
            raise ParameterError(
                f"each value of a {self.action_space} action is from -1 to 1, the gripper's too, "
                f"not {values.tolist()}"
            )
        info = self.update_robot(values, self.action_space, self.gripper_action_space)
        period, now = 1 / self.control_hz, self.arm.time
        self._due = (self._due if abs(now - self._due) < period else now) + period
        self.arm.wait(self._due - now)
        return info

    def update_robot(
        self,
        action: ArrayLike,
        action_space: str = "cartesian_velocity",
        gripper_action_space: str | None = None,
        blocking: bool = False,
    ) -> dict[str, Any]:
        """Send an action of any space, and return at once.

        With `blocking`, make a planned move instead.
        """
        if not (blocking or self._has_torque):
            self.arm.enable_torque()
            self._has_torque = True
        info = self._action_dict(action, action_space, gripper_action_space)
        if blocking:
            self._move_to(info["joint_position"])
        else:
            send_joint_target(self.arm, info["joint_position"])
        self._gripper.head_for(info["gripper_position"])
        if blocking:
            self._gripper.wait()
            self._gripper.wait()  # For the grasp that follows if the fingers have met something.
        return info

    def create_action_dict(self, action: ArrayLike) -> dict[str, Any]:
        """Express an action in the other spaces, and add the `robot_state`.

        Nothing moves.
        """
        return self._action_dict(action, self.action_space, self.gripper_action_space)

    def get_state(self) -> tuple[dict[str, Any], dict[str, int]]:
        """The `robot_state` of an observation, and its timestamps."""
        start, state = milliseconds(), self.arm.state
        values = {
            "cartesian_position": cartesian.as_values(self._flange.pose(state.q)).tolist(),
            "gripper_position": self._gripper.position,
            "joint_positions": state.q.tolist(),
            "joint_velocities": state.dq.tolist(),
            **{name: (state.tau - state.gravity).tolist() for name in _TORQUES},
            "motor_torques_measured": state.tau.tolist(),
            "prev_controller_latency_ms": 0.0,
            "prev_command_successful": True,
        }
        seconds, nanos = divmod(round(state.time * 1e9), 10**9)
        stamps = {"robot_timestamp_seconds": seconds, "robot_timestamp_nanos": nanos}
        return values, stamps | {"read_start": start, "read_end": milliseconds()}

    def read_cameras(self) -> tuple[dict[str, Any], dict[str, int]]:
        """The `image` of an observation, under that key, and the cameras' timestamps."""
        seen, stamps = self._cameras.read(self._flange.pose(self.arm.q))
        return {"image": seen["image"]}, stamps

    def get_camera_extrinsics(self, state_dict: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The pose of each camera's lens.

        The wrist camera's pose is for the `cartesian_position` of the given state.
        """
        poses = self._cameras.read(self._flange.pose(self.arm.q))[0]["camera_extrinsics"]
        if (offset := poses.get("wrist_left_gripper_offset")) is not None:
            flange, lens = map(cartesian.as_matrix, (state_dict["cartesian_position"], offset))
            poses["wrist_left"] = cartesian.as_values(flange @ lens)
        return poses

    def get_observation(self) -> dict[str, Any]:
        """The state and the BGRA pictures, under DROID's keys.

        A ZED camera gives BGRA too.
        """
        state, stamps = self.get_state()
        seen, camera_stamps = self._cameras.read(cartesian.as_matrix(state["cartesian_position"]))
        timestamp = {"robot_state": stamps, "cameras": camera_stamps}
        return {"timestamp": timestamp, "robot_state": state, **seen}

    def _checked(self, action: ArrayLike, space: str) -> np.ndarray:
        # A pose's angles may have any number of turns, so only its position tells the unit.
        bounds = {"joint_position": self.arm.robot.joint_range, "cartesian_position": _REACH}
        return require_action(action, _size_of(space), bounds.get(space), f"an action of {space}")

    def _action_dict(self, action: ArrayLike, space: str, of_gripper: str | None) -> dict[str, Any]:
        _require_spaces(space, of_gripper)
        values, state = self._checked(action, space), self.get_state()[0]
        info = _gripper_entries(values[-1], of_gripper or space, state["gripper_position"])
        given, q, pose = (
            values[:-1],
            np.array(state["joint_positions"]),
            state["cartesian_position"],
        )
        arm = {space: given}
        if space == "cartesian_position":
            step = cartesian.step_between(pose, given)
            arm["cartesian_velocity"] = step / cartesian.CARTESIAN_STEP
        if "cartesian_velocity" in arm:
            step = cartesian.step_for(arm["cartesian_velocity"])
            arm.setdefault("cartesian_position", cartesian.moved(pose, step))
            arm["joint_velocity"] = self._flange.joint_step(q, step) / JOINT_STEP
        if space == "joint_position":
            arm["joint_velocity"] = (given - q) / JOINT_STEP
        else:
            arm["joint_position"] = joint_targets(arm["joint_velocity"], q)
        return {"robot_state": state, **info, **{name: each.tolist() for name, each in arm.items()}}

    def _joints_for(self, pose: np.ndarray, near: np.ndarray) -> np.ndarray:
        tcp_in_flange = np.linalg.solve(self._flange.pose(near), self.arm.fk(near))
        return self.arm.ik(cartesian.as_matrix(pose) @ tcp_in_flange, near)

    def _move_to(self, q: ArrayLike) -> None:
        if self._has_torque:  # A real arm follows a planned move best by its own controller.
            self.arm.enable_torque(False)
            self._has_torque = False
        self.arm.move_to_joints(q)

    def _stop(self) -> None:
        self._gripper.forget()
        self.arm.stop()


def _gripper_entries(value: float, space: str, position: float) -> dict[str, float]:
    if space.endswith("velocity"):
        goal = position + GRIPPER_STEP * np.clip(value, -1, 1)
        return {"gripper_velocity": float(value), "gripper_position": float(np.clip(goal, 0, 1))}
    goal = float(np.clip(value, 0, 1))
    return {"gripper_position": goal, "gripper_delta": (goal - position) / GRIPPER_STEP}


def _size_of(space: str) -> int:
    return 7 if "cartesian" in space else 8


def _require_spaces(space: str, of_gripper: str | None) -> None:
    if space not in ACTION_SPACES:
        raise ParameterError(f"action_space must be {', '.join(ACTION_SPACES)}, not {space!r:.80}")
    if of_gripper not in _GRIPPER_SPACES:
        raise ParameterError(
            f"gripper_action_space must be position, velocity or None, not {of_gripper!r:.80}"
        )
