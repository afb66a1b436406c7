"""Changes a model's bodies, and keeps its keyframes and its state right meanwhile."""

from collections.abc import Callable, Collection

import mujoco

_BODY, _JOINT, _EQUALITY = (
    getattr(mujoco.mjtObj, f"mjOBJ_{kind}") for kind in ("BODY", "JOINT", "EQUALITY")
)


def edited(
    spec: mujoco.MjSpec,
    model: mujoco.MjModel,
    change: Callable[[mujoco.MjSpec], None],
    placed: Collection[str] = (),
) -> tuple[mujoco.MjSpec, mujoco.MjModel]:
    """A changed copy of `spec`, which `model` is compiled from, and that copy's model.

    The bodies `placed` start where `change` puts them, whatever the keyframes said.
    """
    spec = spec.copy()
    drop_keyframes(spec)
    change(spec)
    changed = spec.compile()
    name_joints(spec)
    before, after = mujoco.MjData(model), mujoco.MjData(changed)
    for index in range(model.nkey):
        mujoco.mj_resetDataKeyframe(model, before, index)
        mujoco.mj_resetData(changed, after)
        carry_over(model, before, changed, after, placed)
        key = spec.add_key(name=model.key(index).name, time=before.time)
        key.qpos, key.qvel, key.act = after.qpos, after.qvel, after.act
        key.mpos, key.mquat = after.mocap_pos.ravel(), after.mocap_quat.ravel()
    return spec, spec.compile()


def drop_keyframes(spec: mujoco.MjSpec) -> None:
    for key in list(spec.keys):
        spec.delete(key)
    spec.nkey = 0  # Or compiling would put empty ones in their place.


def name_joints(spec: mujoco.MjSpec) -> None:
    """In a `spec` that has been compiled. A joint's state follows its name through each change."""
    for joint in spec.joints:
        joint.name = joint.name or f"joint_{joint.id}"


def make_attachable(child: mujoco.MjSpec, parent: mujoco.MjSpec) -> None:
    """Leave out what belongs to a whole scene, over which MuJoCo would warn."""
    drop_keyframes(child)
    child.option = parent.option


def carry_over(
    old_model: mujoco.MjModel,
    old: mujoco.MjData,
    new_model: mujoco.MjModel,
    new: mujoco.MjData,
    except_for: Collection[str] = (),
) -> None:
    """Give `new` the state of all that has the same name in `old`, but for some whole bodies."""

    def pairs(kind: mujoco.mjtObj, count: int) -> list[tuple[int, int]]:
        names = (mujoco.mj_id2name(new_model, kind, index) or "" for index in range(count))
        found = (mujoco.mj_name2id(old_model, kind, name) if name else -1 for name in names)
        return [(was, now) for now, was in enumerate(found) if was >= 0]

    def is_kept(body: int) -> bool:
        return new_model.body(new_model.body_rootid[body]).name not in except_for

    new.time = old.time
    for was, now in pairs(_JOINT, new_model.njnt):
        if is_kept(new_model.jnt_bodyid[now]):
            for field in "qpos", "qvel", "qacc_warmstart", "qfrc_applied", "qfrc_actuator":
                getattr(new.joint(now), field)[:] = getattr(old.joint(was), field)
    for was, now in pairs(_BODY, new_model.nbody):
        if is_kept(now):
            new.xfrc_applied[now] = old.xfrc_applied[was]
            if (source := old_model.body_mocapid[was]) >= 0:
                target = new_model.body_mocapid[now]
                new.mocap_pos[target] = old.mocap_pos[source]
                new.mocap_quat[target] = old.mocap_quat[source]
    for was, now in pairs(_EQUALITY, new_model.neq):
        new.eq_active[now] = old.eq_active[was]
    if (old_model.nu, old_model.na) == (new_model.nu, new_model.na):
        new.ctrl[:], new.act[:] = old.ctrl, old.act
