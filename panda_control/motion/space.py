"""Packs an arm and its surroundings, as they are now, for the kernels."""

import mujoco
import numpy as np

from panda_control.motion.kernels import layout
from panda_control.motion.kernels.layout import Space
from panda_control.motion.shapes import spare_box
from panda_control.motion.surroundings import Surroundings
from panda_control.motion.tilt import TiltLimit

_TILT_SLACK = 0.03  # Radians.
_NO_NODES = np.zeros(0, layout.NODE)


class Packer:
    """Keeps what does not change from one situation to the next."""

    def __init__(self, around: Surroundings) -> None:
        self._around, model = around, around.model
        # After the geoms come the cloud, and a box for the kernels' own use.
        self._shapes = np.concatenate([around.shapes.records, spare_box(), spare_box()])
        self._collides = may_collide(model)
        own_links = np.where(around.is_held, 0, around.links)
        self._collides[np.ix_(own_links == 1, model.geom_bodyid == around.arm.bodies[0])] = False
        self._collides = np.c_[self._collides, around.is_solid]

    def pack(self, start: np.ndarray, tilt: TiltLimit | None = None) -> Space:
        """With the links' frames taken at the angles `start`, (7,)."""
        around, arm = self._around, np.zeros(1, layout.ARM)
        around.gaps(start)
        data, links, frames = around.data, around.links, self._link_frames()
        shapes = self._shapes.copy()
        in_world = np.concatenate(
            [data.geom_xmat.reshape(-1, 3, 3).swapaxes(1, 2), data.geom_xpos[:, None]], 1
        )
        shapes["frame"][:-2] = _relative(in_world, frames[links])
        nodes = around.cloud.nodes if around.cloud and around.sees_cloud else _NO_NODES
        if len(nodes):
            _enclose(shapes[-2], nodes[0])
        pairs, groups = self._pairs()
        for link in range(1, 8):
            if (own := np.intersect1d(np.flatnonzero(links == link), pairs)).size:
                centres, extents = shapes["frame"][own, 3], shapes["extent"][own, None]
                centre = ((centres - extents).min(axis=0) + (centres + extents).max(axis=0)) / 2
                radius = (np.linalg.norm(centres - centre, axis=1) + extents[:, 0]).max()
                arm["spheres"][0, link] = *centre, radius
        arm["origins"], arm["frames"] = _relative(frames[1:], frames[:-1]), frames
        arm["levers"], arm["ends"], arm["most_tilt"] = around.levers, start, np.inf
        arm["strictness"] = 1
        if tilt and tilt.most < np.pi:
            vertical = data.site_xmat[around.arm.tcp].reshape(3, 3) @ tilt.vertical
            arm["vertical"], arm["up"] = frames[7, :3] @ vertical, around.up
            # The second slack is for rounded corners and the tracking error.
            arm["tilt_slack"] = slack = min(_TILT_SLACK, tilt.most / 10)
            arm["most_tilt"] = tilt.most - 2 * slack
        return Space(arm, shapes, groups, pairs, around.shapes.vertices, nodes)

    def _link_frames(self) -> np.ndarray:
        """(8, 4, 3). Each link's has its joint's axis for z."""
        data, joints = self._around.data, self._around.arm.joints[:7]
        z = data.xaxis[joints]
        y = np.cross(z, np.eye(3)[np.abs(z).argmin(axis=1)])
        y /= np.linalg.norm(y, axis=1, keepdims=True)
        return np.r_[np.eye(4, 3)[None], np.stack([np.cross(y, z), y, z, data.xanchor[joints]], 1)]

    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        around = self._around
        links, counts = np.r_[around.links, 0], np.r_[around.counts, around.sees_cloud]
        one, other = np.nonzero(
            self._collides & (links[:-1, None] > links) & counts & counts[:-1, None]
        )
        # The tool comes first, since it is the likeliest to touch.
        keys = (7 - links[one]) * (len(links) + 8) + np.where(
            links[other], len(links) + links[other], other
        )
        order = np.lexsort([other, keys])
        pairs, (_, starts) = np.c_[one, other][order], np.unique(keys[order], return_index=True)
        groups = np.zeros(len(starts), layout.GROUP)
        groups["obstacle"] = pairs[starts, 1]
        groups["link"], groups["lower"] = links[pairs[starts]].T
        groups["first_pair"], groups["end_pair"] = (
            starts,
            np.r_[starts[1:], len(pairs)][: len(starts)],
        )
        return pairs, groups


def _enclose(shape: np.void, root: np.void) -> None:
    """Make `shape` the cloud, whose rough outline is the box of its tree's root."""
    lower, upper = root["lower"].astype(float), root["upper"].astype(float)
    shape["kind"], shape["size"] = layout.CLOUD, (upper - lower) / 2 + 1e-6
    shape["frame"] = np.r_[np.eye(3), [(lower + upper) / 2]]


def _relative(frames: np.ndarray, parents: np.ndarray) -> np.ndarray:
    shifted = frames.copy()
    shifted[:, 3] -= parents[:, 3]
    return shifted @ parents[:, :3].swapaxes(1, 2)


def may_collide(model: mujoco.MjModel) -> np.ndarray:
    """(geoms, geoms), by MuJoCo's rules."""
    bodies = model.geom_bodyid
    collides = (model.geom_contype[:, None] & model.geom_conaffinity) != 0
    collides |= collides.T
    welds = model.body_weldid[bodies]
    is_child = (model.body_weldid[model.body_parentid[welds]][:, None] == welds) & (welds != 0)
    if not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT.value:
        collides &= ~(is_child | is_child.T)
    for signature in model.exclude_signature.tolist():
        first, second = (bodies == body for body in divmod(signature, 2**16))
        collides[np.ix_(first, second)] = collides[np.ix_(second, first)] = False
    collides[model.pair_geom1, model.pair_geom2] = collides[model.pair_geom2, model.pair_geom1] = (
        True
    )
    return collides
