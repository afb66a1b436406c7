"""`Scene`."""

import copy
import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from panda_core.arms import Arm, find_arms
from panda_core.collision.overlap import deep_overlap
from panda_core.errors import CommandError, ModelError, UnknownNameError
from panda_core.joints import IDEAL, IDENTIFIED, JointParameters, find_joints, read_joints
from panda_core.meshes.reading import largest_mesh, units_advice
from panda_core.model import (
    base_pose_in,
    carrying_joints,
    find_model,
    load_spec,
    reset_to_start,
    ros_joint_names,
    start_of,
    unknown_name,
)
from panda_core.model_files import one_line
from panda_core.robot import ROBOTS
from panda_core.scene import likeness, refit
from panda_core.scene.attachments import UNKNOWN, Attachment
from panda_core.scene.contacts import soften_first_touch
from panda_core.scene.editing import edited, name_joints
from panda_core.scene.gripper_cup import fit_cup
from panda_core.scene.gripper_fit import add_tcp, fit_gripper, is_adhesion, tool_actuators
from panda_core.scene.mjcf import whole_scene
from panda_core.scene.motors import servos_to_motors
from panda_core.scene.objects import advice_on_units, attach_object
from panda_core.scene.settings import SceneSettings
from panda_core.spatial import pose_from, position_and_quaternion

MAX_OBJECTS = 200
_FARTHEST_JOINT = 1e4
_DEEPEST_AT_START = 0.01  # Metres.
_OUR_PAD = "left_finger_pad"
_OBJECT_NAME = re.compile(r"\w[\w.\- ]{0,99}")


@dataclasses.dataclass(frozen=True)
class _Changes:
    """What has happened to the objects since the file was read. Poses are in the world."""

    added: Mapping[str, str] = dataclasses.field(default_factory=dict)  # The MJCF of each.
    poses: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    removed: frozenset[str] = frozenset()
    attachments: tuple[Attachment, ...] = ()

    def apply(self, spec: mujoco.MjSpec) -> None:
        for name in self.removed:
            spec.delete(spec.body(name))
        for name, pose in self.poses.items():
            if name in self.added:
                attach_object(spec, name, self.added[name], pose)
            else:
                body = spec.body(name)
                body.set_frame(spec.worldbody.add_frame())
                body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
                body.pos, body.quat = position_and_quaternion(pose)


class Scene:
    """A MuJoCo model with its arms and objects. Each change returns a new scene.

    `notes` has a sentence for each change to its file, but for `soften_first_touch`, and for each
    way in which an arm differs from the robot. Do not write to `spec` or `model`. The arguments are
    those of `SceneSettings`.
    """

    def __init__(
        self,
        model: str | Path = "",
        robot: str = "model",
        tool: str | Path = "",
        joints: str | Path = IDEAL,
    ) -> None:
        self.file = file = find_model(model)
        notes: list[str] = []
        robot, tool = refit.with_own_choices(spec := load_spec(file, notes), file, robot, str(tool))
        tool, joints = refit.find_tool(tool), find_joints(joints)
        choice = SceneSettings(str(file), robot=robot, tool=tool, joints=joints)
        self._start(spec, choice)
        self.notes += notes
        try:
            self._fit(choice)
        except ValueError as error:
            raise ModelError(f"cannot fit the arms of {file}: {one_line(error)}") from error

    @classmethod
    def chosen_by(cls, settings: SceneSettings) -> "Scene":
        return cls(settings.model, settings.robot, settings.tool, settings.joints)

    @classmethod
    def of(cls, scene: "Scene | str | Path") -> "Scene":
        return scene if isinstance(scene, Scene) else cls(scene)

    @classmethod
    def described(cls, description: str) -> "Scene":
        """Make a scene from another scene's `description`."""
        scene = cls.__new__(cls)
        scene.file = Path("the published scene")
        try:
            scene._start(mujoco.MjSpec.from_string(description), description)
        except ValueError as error:
            raise ModelError(f"cannot read the published scene: {one_line(error)}") from error
        return scene

    def __reduce__(self) -> tuple[Any, ...]:
        return _made_again, (self._source, self._changes)

    def description(self) -> str:
        """Return a self-contained MJCF with all that planning and control need."""
        return whole_scene(self.model, self.arms)

    def arm(self, name: str = "") -> Arm:
        """The arm of that name, or the only one."""
        names = [arm.name for arm in self.arms]
        if not names:
            raise ModelError(
                f"{self.file} holds no Panda or FR3, whose joints are joint1 to joint7 and whose "
                "bodies are link0 to link7, under any prefix"
            )
        if name and name not in names:
            raise UnknownNameError(unknown_name("arm", name, names))
        if not name and len(names) > 1:
            raise ModelError(f"the scene has several arms; choose one of {', '.join(names)}")
        return self.arms[names.index(name) if name else 0]

    @property
    def namespaces(self) -> list[str]:
        """The arms' names, if there are several.

        A single arm has no namespace of its own.
        """
        return [arm.name for arm in self.arms] if len(self.arms) > 1 else []

    @property
    def objects(self) -> list[str]:
        """The named bodies that stand directly in the world, and carry no arm."""
        model = self.model
        carriers = {model.body_rootid[arm.bodies[0]] for arm in self.arms}
        bodies = set(np.flatnonzero(model.body_parentid == 0)[1:]) - carriers
        return [name for body in sorted(bodies) if (name := model.body(body).name)]

    def require_object(self, name: str) -> None:
        if name not in (objects := self.objects):
            raise UnknownNameError(unknown_name("object", name, objects))

    def is_fixed(self, name: str) -> bool:
        """Whether only a change of the scene can move this object."""
        self.require_object(name)
        body = self.model.body(name)
        return body.mocapid[0] < 0 and not body.jntnum[0]

    def start_pose(self, name: str) -> np.ndarray:
        """An object's starting pose in the world."""
        self.require_object(name)
        body = start_of(self.model).body(name)
        return pose_from(body.xpos, body.xquat)

    def own_joint(self, name: str, position: float | None = None) -> int:
        """The index of a hinge or slide that no arm drives.

        A `position` at which the joint cannot be put raises CommandError.
        """
        model, driven = self.model, {joint for arm in self.arms for joint in arm.joints.tolist()}
        joints = {
            text: joint for joint, text in ros_joint_names(model).items() if joint not in driven
        }
        if name not in joints:
            raise UnknownNameError(unknown_name("joint of the scene's own", name, list(joints)))
        joint = model.joint(joints[name])
        for arm in self.arms if position is not None else ():
            if joint.id in carrying_joints(model, arm):
                raise CommandError(
                    f"{name} carries the arm {arm.name}, whose base cannot be put elsewhere during "
                    "a run; give its position in the scene's keyframe"
                )
        lower, upper = joint.range if joint.limited[0] else (-_FARTHEST_JOINT, _FARTHEST_JOINT)
        if position is not None and not lower <= position <= upper:
            raise CommandError(f"{name} must be from {lower:g} to {upper:g}, not {position:g}")
        return joint.id

    def overlap_at_start(self, keyframe: str = "") -> str:
        """Describe any deep overlap of an arm and another body at the start.

        The physics would throw such an arm.
        """
        model, data = self.model, mujoco.MjData(self.model)
        reset_to_start(model, data, keyframe)
        for arm in self.arms:
            others = np.setdiff1d(np.arange(model.nbody), arm.bodies)
            if overlap := deep_overlap(model, data, arm.bodies, others, _DEEPEST_AT_START):
                advice = f"check the positions and sizes in {self.file}"
                return f"at the start, {overlap}; {advice}{units_advice(largest_mesh(model))}"
        return ""

    def is_taken(self, name: str) -> bool:
        return self.spec.body(name) is not None

    def with_object(self, name: str, mjcf: str, pose: np.ndarray) -> "Scene":
        """Return a scene with one more object.

        `mjcf` is from `panda_core.scene.objects`.
        """
        try:
            return self._with_object(name, mjcf, pose)
        except ModelError as error:
            advice = advice_on_units(mujoco.MjSpec.from_string(mjcf))
            raise ModelError(f"{error}{advice}") from None

    def _with_object(self, name: str, mjcf: str, pose: np.ndarray) -> "Scene":
        require_object_name(name)
        if self.is_taken(name):
            raise ModelError(f"the scene has a body '{name}' already; take another name")
        changes = self._changes
        if len(changes.added) >= MAX_OBJECTS:
            raise ModelError(f"the limit is {MAX_OBJECTS} added objects; remove some first")
        added, poses = {**changes.added, name: mjcf}, {**changes.poses, name: pose}
        return self._changed(dataclasses.replace(changes, added=added, poses=poses))

    def without(self, name: str) -> "Scene":
        """Return a scene without this object."""
        self.require_object(name)
        changes = self.detached(name)._changes
        added, poses = dict(changes.added), dict(changes.poses)
        poses.pop(name, None)
        removed = changes.removed if added.pop(name, None) else changes.removed | {name}
        return self._changed(_Changes(added, poses, removed, changes.attachments))

    def with_pose(self, name: str, pose: np.ndarray) -> "Scene":
        """Return a scene in which an object starts at another pose.

        The pose is in the world, and the object is no longer attached.
        """
        self.require_object(name)
        changes = self.detached(name)._changes
        return self._changed(dataclasses.replace(changes, poses={**changes.poses, name: pose}))

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        """The objects that planners take the arms to hold.

        The MuJoCo model knows nothing of them.
        """
        return self._changes.attachments

    def attachment(self, name: str, arm: str = "") -> Attachment | None:
        return next((each for each in self.attachments if each.is_of(name, arm)), None)

    def require_loose(self, name: str) -> None:
        self.require_object(name)
        if self.model.body(name).dofnum[0] != 6 or self.model.body(name).jntnum[0] != 1:
            raise ModelError(
                f"'{name}' is fixed or jointed to the world, so no arm can carry it; "
                "add it without `fixed`, or give it a free joint"
            )

    def attached(self, attachment: Attachment) -> "Scene":
        """Return a scene with this attachment.

        It replaces any other attachment of the same object.
        """
        self.arm(attachment.arm)
        if attachment.name != UNKNOWN:
            self.require_loose(attachment.name)
        others = self.detached(attachment.name, attachment.arm).attachments
        return self._with_attachments((*others, attachment))

    def detached(self, name: str, arm: str = "") -> "Scene":
        """Return a scene without an object's attachment.

        For an unknown object, `arm` says whose attachment ends.
        """
        kept = tuple(each for each in self.attachments if not each.is_of(name, arm))
        return self if kept == self.attachments else self._with_attachments(kept)

    def _with_attachments(self, attachments: tuple[Attachment, ...]) -> "Scene":
        scene = copy.copy(self)
        scene._original = self.original
        scene._changes = dataclasses.replace(self._changes, attachments=attachments)
        return scene

    @property
    def original(self) -> "Scene":
        """The scene before any object changed."""
        return self._original or self

    def _start(self, spec: mujoco.MjSpec, source: SceneSettings | str) -> None:
        self._source, self._changes = source, _Changes()
        self._original: Scene | None = None
        self.notes: list[str] = []
        self._take(spec)

    def _take(self, spec: mujoco.MjSpec, model: mujoco.MjModel | None = None) -> None:
        self.spec, self.model = spec, model or spec.compile()
        self.arms = [
            dataclasses.replace(arm, base_pose=base_pose_in(start_of(self.model), arm))
            if carrying_joints(self.model, arm)
            else arm
            for arm in find_arms(self.model)
        ]

    def _fit(self, choice: SceneSettings) -> None:
        spec = self.spec
        is_unnamed = not all(joint.name for joint in spec.joints)
        name_joints(spec)
        if servos := servos_to_motors(spec, self.model):
            self.notes.append(
                f"turned servos into motors with their force range: {', '.join(servos)}"
            )
        if is_unnamed or servos:
            self._take(spec)
        if self.arms:
            self._make_like_the_robot()
        is_new = [refit.changes_tool(arm, choice.tool) for arm in self.arms]
        is_refitted = choice.robot in ROBOTS or choice.tool or choice.joints != IDEAL
        if is_refitted:
            self._refit(choice)
        for index, has_new_tool in enumerate(is_new):
            self._fit_gripper(index, choice.tool if has_new_tool else "")
            if is_refitted:
                refit.fit_keyframes(self.spec, self.arms[index], has_new_tool)
        flange, lacking = pose_from(refit.FLANGE), (arm for arm in self.arms if arm.tcp < 0)
        notes = [add_tcp(self.spec, self.model, arm, flange) for arm in lacking]
        # An include brings the options along, and an attachment does not.
        is_attached = (
            geom.name.endswith(_OUR_PAD) and geom.name != _OUR_PAD for geom in self.spec.geoms
        )
        if any(is_attached) and (taken := refit.take_our_options(self.spec)):
            notes.append(f"set {', '.join(taken)} as panda.xml does, so that a grasp holds")
        self.notes += notes
        if self.arms:
            soften_first_touch(self.spec, self.arms)
            self._take(self.spec)
        self.notes += [note for arm in self.arms for note in likeness.differences(self.model, arm)]

    def _make_like_the_robot(self) -> None:
        """Masses come first, since they tell which robot it is."""
        notes = likeness.keep_stated_masses(self.spec, self.model, self.arms)
        if notes := notes + likeness.keep_colliding(self.spec):
            self._take(self.spec)
        for index in range(len(self.arms)):
            if shifts := likeness.align_zeros(self.spec, self.model, self.arms[index]):
                notes += shifts
                self._take(self.spec)
        self.notes += notes

    def _refit(self, choice: SceneSettings) -> None:
        if not (before := self.arms):
            self.arm()
        is_file = choice.joints not in (IDEAL, IDENTIFIED)
        joints, measured_on = (
            read_joints(Path(choice.joints)) if is_file else (JointParameters(), "")
        )

        def change(spec: mujoco.MjSpec) -> None:
            for arm in before:
                if choice.robot in ROBOTS:
                    refit.set_robot(spec, self.model, arm, ROBOTS[choice.robot])
                if refit.changes_tool(arm, choice.tool):
                    refit.set_tool(spec, arm, choice.tool)
                if choice.joints != IDEAL:
                    refit.set_joints(spec, arm, joints)

        self._take(*edited(self.spec, self.model, change))
        self.notes += [
            f"{arm.name} is of the kind {arm.robot.name}, but {Path(choice.joints).name} has "
            f"joints that were measured on the kind {measured_on}"
            for arm in self.arms
            if measured_on not in ("", arm.robot.name)
        ]

    def _fit_gripper(self, index: int, tool: str) -> None:
        """That of the new `tool`, or else the scene's own, which may turn out to be none."""
        arm = self.arms[index]
        actuators = tool_actuators(self.model, arm)
        if len(actuators) != 1 or (arm.gripper and tool in ("", refit.HAND)):
            return
        servos_to_motors(spec := self.spec.copy(), self.model)
        name = Path(tool).stem or "the tool"
        try:
            if is_adhesion(self.model, actuators[0]):
                spec, note = fit_cup(spec, spec.compile(), arm, name)
            else:
                note = fit_gripper(spec, spec.compile(), arm, name)
        except ModelError as error:
            if tool:
                raise ModelError(f"the tool {tool} is no gripper: {error}") from None
            self.notes.append(f"took the tool of {arm.name} for no gripper, as {error}")
        else:
            self.notes += [] if tool in refit.BUNDLED.values() else [note]
            self._take(spec)

    def _changed(self, changes: _Changes) -> "Scene":
        original = self.original
        scene = copy.copy(original)
        scene._original, scene._changes = original, changes

        def change(spec: mujoco.MjSpec) -> None:
            changes.apply(spec)
            soften_first_touch(spec, original.arms)

        try:
            scene._take(*edited(original.spec, original.model, change, changes.poses))
        except ValueError as error:
            raise ModelError(f"MuJoCo refuses the change: {one_line(error)[:300]}") from None
        if (scene.model.nu, len(scene.arms)) != (original.model.nu, len(original.arms)):
            raise ModelError("an object with actuators, or an arm, cannot be added or removed")
        return scene

    def __copy__(self) -> "Scene":
        scene = Scene.__new__(Scene)
        scene.__dict__ |= self.__dict__
        return scene


def require_object_name(name: str) -> None:
    if not (isinstance(name, str) and _OBJECT_NAME.fullmatch(name)):
        raise ModelError(
            f"a name has 1 to 100 letters, digits, spaces, _, . or -, not {name!r:.120}"
        )


def _made_again(source: SceneSettings | str, changes: _Changes) -> Scene:
    scene = Scene.described(source) if isinstance(source, str) else Scene.chosen_by(source)
    if changes.poses or changes.removed:
        return scene._changed(changes)
    return scene._with_attachments(changes.attachments) if changes.attachments else scene
