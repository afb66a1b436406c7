"""Speeds, energies and loads at each frame of a motion."""

from dataclasses import dataclass

import mujoco
import numpy as np

from golf_swing.analysis.motion import Kinematics
from golf_swing.model.loads import Loads, LoadSolver
from golf_swing.model.skeleton import Skeleton

# From the ground outwards. A body is in the last link that has a part of its name.
LINKS = {
    "legs": ("thigh", "shank", "foot"),
    "pelvis": ("pelvis",),
    "trunk": ("abdomen", "thorax", "head", "girdle"),
    "arms": ("arm", "hand"),
    "club": ("club",),
}


@dataclass
class Mechanics:
    """Each array has a row for each frame. `turning` is in rad/s, and `x_factor` in radians."""

    loads: Loads
    energy: dict[str, np.ndarray]
    turning: dict[str, np.ndarray]
    x_factor: np.ndarray
    head_speed: np.ndarray | None


def link_of(body: str) -> str:
    return [link for link, parts in LINKS.items() if any(part in body for part in parts)][-1]


def work_out(skeleton: Skeleton, motion: Kinematics) -> Mechanics:
    model, data, subject = skeleton.model, skeleton.data, skeleton.subject
    solver = LoadSolver(skeleton)
    bodies = np.flatnonzero(model.body_rootid == skeleton.body("pelvis"))
    loads, twists, states = [], np.zeros((len(motion.q), model.nbody, 6)), []
    for frame, state in enumerate(zip(*motion, strict=True)):
        loads.append(solver(*state))
        for body in bodies.tolist():
            mujoco.mj_objectVelocity(
                model, data, mujoco.mjtObj.mjOBJ_BODY, body, twists[frame, body], 0
            )
        states.append([field.copy() for field in (data.xpos, data.xmat, data.xipos, data.ximat)])
    places, axes, centers, principal = map(np.array, zip(*states, strict=True))
    spin, velocity = twists[..., :3], twists[..., 3:]
    own_spin = np.einsum("fbi,fbij->fbj", spin, principal.reshape(*spin.shape, 3))

    specific = (velocity**2).sum(axis=2) / 2 - centers @ model.opt.gravity
    energies = model.body_mass * specific + (model.body_inertia * own_spin**2).sum(axis=2) / 2
    np.add.at(energies.T, model.dof_bodyid, (model.dof_armature * motion.dq**2 / 2).T)
    links = np.array([link_of(model.body(body).name) for body in bodies])
    energy = {
        link: energies[:, bodies[links == link]].sum(axis=1) for link in LINKS if link in links
    }

    def about_and_across(name: str) -> tuple[np.ndarray, np.ndarray]:
        """A body's turning about its long axis, and that axis's own."""
        own, axis = spin[:, skeleton.body(name)], axes[:, skeleton.body(name), 2::3]
        return subject.forward * (own * axis).sum(axis=1), np.linalg.norm(
            np.cross(own, axis), axis=1
        )

    def heading(part: str) -> np.ndarray:
        line = places[:, skeleton.body(f"left_{part}")] - places[:, skeleton.body(f"right_{part}")]
        return line[:, 0] + 1j * line[:, 1]

    turning = {name: about_and_across(name)[0] for name in ("pelvis", "thorax")}
    turning["lead_arm"] = about_and_across(f"{subject.lead}_upper_arm")[1]
    head_speed = None
    if subject.club:
        turning["club"] = about_and_across("club")[1]
        head_speed = np.linalg.norm(velocity[:, skeleton.body("club_head")], axis=1)
    x_factor = subject.forward * np.angle(heading("thigh") / heading("upper_arm"))
    return Mechanics(
        Loads(*map(np.array, zip(*loads, strict=True))), energy, turning, x_factor, head_speed
    )
