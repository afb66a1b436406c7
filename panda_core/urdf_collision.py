"""A MuJoCo model of just the collision shapes of any URDF."""

from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.reading import read_meshes
from panda_core.model_files import one_line
from panda_core.urdf_spec import urdf_spec

_SLICE_THICKNESS, _MOST_SLICES = 0.025, 16


def collision_spec(robot: ElementTree.Element, folder: Path) -> mujoco.MjSpec:
    """`robot` is the URDF's root element, and `folder` is where relative mesh names start."""
    spec = urdf_spec(robot, folder, with_masses=False)
    read_meshes(spec, folder)
    try:
        for mimic in robot.iterfind("joint[mimic]"):
            # The fingers of a closed gripper touch each other, which is no collision.
            follower, leader = spec.joint(mimic.get("name")), mimic.find("mimic")
            if follower and leader is not None and (driver := spec.joint(leader.get("joint", ""))):
                spec.add_exclude(bodyname1=follower.parent.name, bodyname2=driver.parent.name)
        _slice_meshes(spec)
        spec.compile()
        return spec
    except ValueError as error:
        raise ModelError(f"MuJoCo cannot read the URDF: {one_line(error)}") from error


def _slice_meshes(spec: mujoco.MjSpec) -> None:
    """MuJoCo takes a mesh for its convex hull, which fills a link's waist. Slices follow it."""
    model = spec.compile()
    meshes = [(geom, model.geom(geom.id)) for geom in spec.geoms if geom.meshname]
    for geom, compiled in meshes:
        mesh = model.mesh(compiled.dataid[0])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        for number, points in enumerate(_slices(vertices, faces)):
            part = spec.add_mesh(name=f"slice{number}_of_{compiled.id}", uservert=points.ravel())
            geom.parent.add_geom(
                type=geom.type, meshname=part.name, pos=compiled.pos, quat=compiled.quat
            )
    for geom, _ in meshes:
        spec.delete(geom)


def _slices(vertices: np.ndarray, faces: np.ndarray) -> list[np.ndarray]:
    """The points of each slab across the longest axis, with those where edges leave it."""
    axis = np.ptp(vertices, axis=0).argmax()
    height = vertices[:, axis]
    count = min(max(round(np.ptp(height) / _SLICE_THICKNESS), 1), _MOST_SLICES)
    levels = np.linspace(height.min(), height.max(), count + 1)
    start, end = vertices[faces.ravel()], vertices[np.roll(faces, 1, axis=1).ravel()]
    cuts = []
    for level in levels:
        crosses = (start[:, axis] - level) * (end[:, axis] - level) < 0
        a, b = start[crosses], end[crosses]
        cuts.append(a + (b - a) * ((level - a[:, axis]) / (b - a)[:, axis])[:, None])
    slabs = (
        np.vstack([vertices[(low <= height) & (height <= high)], *cuts[n : n + 2]])
        for n, (low, high) in enumerate(pairwise(levels))
    )
    # A mesh of several parts may leave a slab empty, or with one flat face.
    return [
        each for each in slabs if len(each) and np.linalg.matrix_rank(each - each[0], 1e-6) == 3
    ]
