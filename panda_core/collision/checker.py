"""Whether a robot's postures, and the straight ways between them, are clear."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.collision.kernels import layout
from panda_core.collision.kernels.leaves import judge_tree
from panda_core.collision.kernels.look import look
from panda_core.collision.kernels.placing import place_links, take_places
from panda_core.collision.kernels.room import NO_FLOOR, TIGHT
from panda_core.collision.kernels.sweep import MOST_STRETCHES, look_at_rows, sweep
from panda_core.collision.overlap import may_collide, name_of
from panda_core.collision.shapes import shapes_of
from panda_core.collision.trees import Cloud
from panda_core.kernels.addresses import address_of
from panda_core.kernels.formula import WIDTH
from panda_core.kernels.jit import compiled

_PROOF_SPACING = 0.12  # Metres.
_SLACK, _PRECISION = 0.5, 1e-6  # A share of a gap for a verdict, and metres for a measurement.
_ROWS_AT_ONCE = 2000  # Between two checkpoints.


class Obstacle(NamedTuple):
    """Which two bodies touch, and the last corner before they do."""

    words: str
    row: int


class Checker:
    """Moves `joints`, which are MuJoCo's indices of hinges or slides, each after any that carry it.

    A posture has their positions. All else stays where `take` found it. A way can only turn hinges.
    `links` gives each body the number of the last of `joints` that moves it, from 1, or else 0.
    `checkpoint` is called often in long work, and may raise to end it.
    """

    def __init__(self, model: mujoco.MjModel, joints: Sequence[int] | np.ndarray) -> None:
        self.checkpoint: Callable[[], None] = lambda: None
        self._model, self.shapes = model, shapes_of(model)
        self._joints = np.c_[joints, model.jnt_qposadr[joints]].astype(np.int64)
        self.links, links = np.zeros(model.nbody, int), np.zeros(len(joints) + 1, layout.LINK)
        links["is_slide"][1:] = model.jnt_type[joints] == mujoco.mjtJoint.mjJNT_SLIDE.value
        links["frame"][0], links["most_chord"] = np.eye(4, 3)[..., None], math.inf
        carriers = np.eye(len(links), dtype=bool)
        for body in range(1, model.nbody):
            link = self.links[model.body_parentid[body]]
            for own in np.flatnonzero(model.jnt_bodyid[joints] == body) + 1:
                carriers[own] |= carriers[link]
                links["parent"][own], link = link, own
            self.links[body] = link
        spans = np.zeros(carriers.shape, layout.SPAN)
        spans["common"] = ((carriers[:, None] & carriers) * np.arange(len(links))).max(axis=2)
        records, geoms = self.shapes.records, self.shapes.geoms
        self._collides = self._colliding_shapes()
        self._arrangement: tuple[bytes, ...] = ()
        self.space = layout.Space(
            np.zeros(1, layout.QUERY),
            links,
            spans,
            records,
            np.zeros(math.ceil(len(geoms) / WIDTH), layout.BLOCK),
            np.zeros(0, np.int64),
            np.zeros((0, 0), np.uint8),
            self._collides,
            self.shapes.vertices,
            self.shapes.nodes,
            np.zeros(0, layout.GAP),
            np.zeros(MOST_STRETCHES, layout.STRETCH),
        )
        # Views of single fields, which are far quicker to set than a record's.
        self.query = {name: self.space.query[name] for name in layout.QUERY.fields or ()}
        self._ends, self._no_rows = links["ends"][1:].T, np.zeros((0, len(joints)))
        self._is_compiled = False

    def take(
        self,
        data: mujoco.MjData,
        counts: np.ndarray,
        held: np.ndarray | None = None,
        cloud: Cloud | None = None,
        allowed: np.ndarray | None = None,
    ) -> None:
        """Put everything where `data` has it, after `mj_kinematics`.

        `counts` tells for each geom whether it is checked. `held` gives each body the link that
        holds it, or 0. `allowed`, (bodies, bodies), marks pairs that may touch.
        """
        held = np.zeros_like(self.links) if held is None else held
        sees_cloud = bool(cloud and not cloud.is_empty)
        parts = counts, held, np.array(sees_cloud), np.array(()) if allowed is None else allowed
        if (arrangement := tuple(each.tobytes() for each in parts)) != self._arrangement:
            self._arrange(counts, held, sees_cloud, allowed)
            self._arrangement = arrangement
        if cloud and sees_cloud:
            self._take_cloud(cloud)
        elif self.space.nodes is not self.shapes.nodes:
            self.space = self.space._replace(nodes=self.shapes.nodes)
        arrays = data.qpos, data.xanchor, data.xaxis, data.xpos, data.xmat
        if not self._is_compiled:
            self._compile(arrays)
        if (sees_cloud or len(self.shapes.nodes)) and not self.query["judge_tree"][0]:
            space = self.space
            self.query["judge_tree"][0] = address_of(
                judge_tree, space.query[0], space.shapes, 0, 0, *space[7:10]
            )
        self._take_places(self.space, self._joints, arrays)

    def spares(
        self,
        rows: np.ndarray,
        room: float = 0.0,
        swings: np.ndarray | None = None,
        is_set_down: bool = False,
    ) -> np.ndarray:
        """For each posture of `rows`, -1 if two bodies have at most `room` between them.

        Otherwise, it is the share of its `swings` by which the joints can surely turn either way.
        With `is_set_down`, what is held may be slightly inside what stays.
        """
        self.ask(room)
        self.query["is_set_down"][0] = is_set_down
        return self._look_at(rows, swings)

    def touching(self, q: np.ndarray, room: float = 0.0, is_set_down: bool = False) -> str | None:
        """Two bodies that have at most `room` between them in one posture, in words."""
        is_blocked = self.spares(q[None], room, is_set_down=is_set_down)[0] < 0
        return self._culprits() if is_blocked else None

    def gaps(self, rows: np.ndarray, sight: float) -> dict[tuple[int, int], np.ndarray]:
        """The metres between each two bodies in up to eight postures, but at most `sight`.

        It lists the pairs that are nearer than that in any of them. An overlap is negative.
        """
        self._measure(rows, sight)
        found = self.space.gaps[: self.query["gap_count"][0]]
        pairs = zip(found["owner"].tolist(), found["other"].tolist(), strict=True)
        distances = found["distance"][:, : len(rows)].astype(float).clip(max=sight)
        return dict(zip(pairs, distances, strict=True))

    def set_ends(self, ends: np.ndarray, room: float) -> None:
        """Note the bodies that are short of `room` at the start or the goal of the next ways."""
        self._measure(ends, 2 * max(room, TIGHT))
        self._ends[:] = ends

    def first_obstacle(self, corners: np.ndarray, room: float) -> Obstacle | None:
        """On straight lines through `corners`. Bodies that have less room at an end keep half."""
        row = self.blocked_at(self._begin(corners, room))
        return None if row is None else Obstacle(self._culprits(), row)

    def is_clear(self, corners: np.ndarray, room: float) -> bool:
        """Whether there is no `first_obstacle`."""
        corners = self._begin(corners, room)
        self.query["finds_earliest"][0] = False
        return self.blocked_at(corners) is None

    def blocked_at(self, corners: np.ndarray) -> int | None:
        """Sweep lines as last asked, and give the last corner before an obstacle."""
        for first in range(0, len(corners) - 1, _ROWS_AT_ONCE):
            self.checkpoint()
            place = self._sweep(self.space, corners[first : first + _ROWS_AT_ONCE + 1])
            if place < math.inf:
                return first + int(place)
        return None

    def ask(
        self,
        room: float,
        opening: float = 0.0,
        spacing: float | None = None,
        skips_own: bool = False,
    ) -> None:
        """Set the query of `space`, as `layout` describes it. With no `spacing`, sweeps prove."""
        query = self.query
        query["room"][0], query["opening"][0], query["slack"][0] = room, opening, _SLACK
        query["spacing"][0], query["is_proof"][0] = spacing or _PROOF_SPACING, spacing is None
        query["skips_own"][0], query["finds_earliest"][0] = skips_own, True
        query["is_set_down"][0] = query["is_measuring"][0] = False

    def _begin(self, corners: np.ndarray, room: float) -> np.ndarray:
        corners = np.ascontiguousarray(corners if len(corners) > 1 else corners[[0, 0]], float)
        self.set_ends(corners[:: len(corners) - 1], room)
        self.ask(room)
        return corners

    def _measure(self, rows: np.ndarray, sight: float) -> None:
        self.ask(sight)
        query = self.query
        query["is_measuring"][0], query["slack"][0] = True, _PRECISION / -NO_FLOOR
        self._look_at(rows, None)

    def _look_at(self, rows: np.ndarray, swings: np.ndarray | None) -> np.ndarray:
        rows, spares = np.ascontiguousarray(rows, float), np.empty(len(rows))
        swings = self._no_rows if swings is None else np.ascontiguousarray(swings, float)
        if rows.shape[1:] != self._no_rows.shape[1:] or swings.shape[1:] != rows.shape[1:]:
            raise ValueError(f"expected rows of {len(self._joints)} positions, not {rows.shape}")
        self.checkpoint()
        self.query["gap_count"][0] = 0
        self._look_at_rows(self.space, rows, swings, spares)
        return spares

    def _culprits(self) -> str:
        geoms = self.shapes.geoms[self.query["culprits"][0]].tolist()
        return " touches ".join(
            name_of(self._model, geom) if geom >= 0 else "the point cloud" for geom in geoms
        )

    def _colliding_shapes(self) -> np.ndarray:
        model, geoms, bodies = self._model, self.shapes.geoms, self.shapes.records["body"]
        is_geom = geoms >= 0
        collides = np.zeros((len(geoms), len(geoms)), bool)
        collides[np.ix_(is_geom, is_geom)] = may_collide(model)[np.ix_(*[geoms[is_geom]] * 2)]
        # MuJoCo lets a link overlap its parent, except where the parent is fixed to the world.
        mounts = model.body_parentid[model.body_weldid[bodies]]
        is_mounted = (mounts[:, None] == bodies) & (bodies != 0) & (self.links[bodies] > 0)[:, None]
        collides &= ~(is_mounted | is_mounted.T)
        collides[:, -2] = is_geom
        return collides

    def _arrange(
        self, counts: np.ndarray, held: np.ndarray, sees_cloud: bool, allowed: np.ndarray | None
    ) -> None:
        shapes, geoms = self.space.shapes, self.shapes.geoms
        bodies, owners = shapes["body"], shapes["owner"]
        shapes["is_cargo"] = held[bodies] > 0
        shapes["link"] = links = np.where(held, held, self.links)[bodies]
        is_base = np.isin(bodies, self._model.body_parentid[self.links > 0]) & (bodies > 0)
        self.space.blocks["foreign"] = np.packbits((links == 0) & ~is_base, bitorder="little")
        counts = np.append(counts, False)[geoms]
        counts[-2] = sees_cloud
        collides = self._collides & counts & counts[:, None] & (links[:, None] > links)
        if allowed is not None:
            collides &= ~(allowed | allowed.T)[np.ix_(bodies, bodies)]
        # The tool comes first, since it is the likeliest to touch.
        moving = np.flatnonzero((shapes["kind"] == layout.BOUNDS) & (links > 0))
        moving = moving[np.argsort(-links[moving], kind="stable")]
        partners = np.zeros((len(moving), len(geoms)), bool)
        for row, owner in enumerate(moving):
            others = np.flatnonzero(collides[owners == owner].any(axis=0))
            partners[row, np.where(links[others], owners[others], others)] = True
        self.space = self.space._replace(
            moving=moving,
            partners=np.packbits(partners, axis=1, bitorder="little"),
            collides=collides,
            gaps=np.zeros(partners.sum() + 1, layout.GAP),
        )

    def _take_cloud(self, cloud: Cloud) -> None:
        shape, own = self.space.shapes[-2], self.shapes.nodes
        shape["in_body"], shape["first"] = cloud.base[:3].T, len(own)
        shape["end"] = len(own) + len(cloud.nodes)
        nodes = np.concatenate([own, cloud.nodes]) if len(own) else cloud.nodes
        self.space = self.space._replace(nodes=nodes)

    def _compile(self, arrays: tuple[np.ndarray, ...]) -> None:
        space, rows = self.space, self._no_rows
        self._take_places = compiled(take_places, space, self._joints, arrays)
        self._look_at_rows = compiled(look_at_rows, space, rows, rows, np.zeros(0))
        self._sweep = compiled(sweep, space, rows)
        self.query["place_links"][0] = address_of(place_links, space.query[0], *space[1:3])
        self.query["look"][0] = address_of(look, space)
        self.query["sweep"][0] = address_of(sweep, space, rows)
        self._is_compiled = True
