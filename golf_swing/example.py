"""A swing that the simulator itself makes, with known torques, and its markers as a C3D file."""

import io
import warnings
from pathlib import Path
from typing import NamedTuple

import c3d
import mujoco
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

from golf_swing.analysis.motion import smooth
from golf_swing.capture.landmarks import LANDMARKS
from golf_swing.capture.preparation import places_of
from golf_swing.model import muscles
from golf_swing.model.anatomy import KEYPOINTS
from golf_swing.model.loads import LoadSolver
from golf_swing.model.postures import Phases, postures_along
from golf_swing.model.scene import scene_xml
from golf_swing.model.skeleton import ROOT, Skeleton
from golf_swing.model.strike import Face, strike, sweep
from golf_swing.model.subject import Subject
from panda_core.files import scratch_folder
from sim_com_node import Simulator, SimulatorSettings

RATE = 250
_SUBSTEPS = 20  # The springs are worked out here, so they need short steps.
_TAKEAWAY, _TOP, IMPACT, _FINISH, _END = 0.3, 1.25, 1.56, 2.25, 2.4  # Seconds.
# For each of `Phases`: the seconds before the impact at which it is fastest, the spread of its
# speed around that, and its phase at the impact.
_SEQUENCE = (0.155, 0.085, 0.4), (0.11, 0.078, 0.15), (0.055, 0.085, 0.0), (0.0, 0.051, 0.0)
_POSTURE_RATE = 100
_WORN = {"C7": "c7", "T10": "t10", "CLAV": "clavicle", "STRN": "sternum"} | {
    f"{side[0].upper()}{label}": f"{side}_{name}"
    for side in ("left", "right")
    for label, name in {
        "ASI": "asis",
        "PSI": "psis",
        "FHD": "temple",
        "BHD": "back_of_head",
        "SHO": "shoulder",
        "UPA": "upper_arm",
        "ELB": "elbow",
        "WRA": "thumb_side_of_wrist",
        "WRB": "finger_side_of_wrist",
        "FIN": "hand",
        "THI": "thigh",
        "KNE": "knee",
        "TIB": "shin",
        "ANK": "ankle",
        "HEE": "heel",
        "TOE": "toe",
    }.items()
}
_ON_CLUB = {
    "SHAFT1": ("club", (0.02, 0, -0.35)),
    "SHAFT2": ("club", (-0.01, 0.02, -0.45)),
    "CROWN1": ("club_head", (0.04, 0, 0.02)),
    "CROWN2": ("club_head", (-0.03, 0.02, 0.02)),
    "CROWN3": ("club_head", (-0.01, -0.025, 0.02)),
}
_MISPLACED, _NOISE = 0.005, 0.0002  # Metres.


class SimulatedSwing(NamedTuple):
    """At `RATE`. `keypoints` are in VideoPose3D's order, but in the model's world."""

    qpos: np.ndarray
    torques: np.ndarray
    markers: dict[str, np.ndarray]
    keypoints: np.ndarray
    head_speed: float
    ball_speed: float


def _phase(times: np.ndarray, lead: float, spread: float, at_impact: float) -> np.ndarray:
    """Back to the top, down with a bell-shaped speed, and on to the finish."""

    def ramp(start: float, end: float) -> np.ndarray:
        share = np.clip((times - start) / (end - start), 0, 1)
        return share**3 * (10 - 15 * share + 6 * share**2)

    down = (1 + at_impact) / ndtr(lead / spread)
    bell = ndtr((times - IMPACT + lead) / spread)
    return down * bell - ramp(_TAKEAWAY, _TOP) + (2 - down) * ramp(IMPACT, _FINISH)


def _plan(skeleton: Skeleton) -> tuple[np.ndarray, CubicSpline]:
    """The times of the frames, and over time the joints' angles, speeds and torques."""
    frames, times = np.arange(0, _END, 1 / RATE), np.arange(0, _END + 0.02, 1 / _POSTURE_RATE)
    way = np.transpose([_phase(times, *part) for part in _SEQUENCE])
    address, *postures = postures_along(skeleton, map(Phases._make, way))
    # Only the address squares the face, so the swing is drawn to it near the ball.
    nearness = np.exp(-((way[:, 2:3] / 0.4) ** 2))
    poses = CubicSpline(times, postures + nearness * (address - postures[0]))(frames)
    motion, solver = smooth(poses, RATE, 14), LoadSolver(skeleton)
    torques = [solver(*state).torques for state in zip(*motion, strict=True)]
    return frames, CubicSpline(
        frames, np.stack([motion.q[:, ROOT:], motion.dq[:, ROOT:], torques], axis=1)
    )


def simulate(subject: Subject) -> SimulatedSwing:
    assert subject.club
    skeleton, period = Skeleton(subject), 1 / RATE / _SUBSTEPS
    frames, plan = _plan(skeleton)
    stiffness, damping = muscles.gains(skeleton)
    with scratch_folder() as folder:
        (scene := folder / "golfer.xml").write_text(scene_xml(subject, sweeps=True))
        simulator = Simulator(SimulatorSettings(str(scene), control_period=period))
    model, data = simulator.model, simulator.data
    mujoco.mj_forward(model, data)

    def face() -> Face:
        return Face(
            data.site("face").xpos[None].copy(), data.site("face").xmat.reshape(1, 3, 3).copy()
        )

    poses, torques, speeds = [], [], (0.0, 0.0)
    for q, dq, holding in plan(np.arange(len(frames) * _SUBSTEPS) * period):
        poses.append(data.qpos.copy())
        before = face()
        simulator.command(
            holding + stiffness * (q - data.qpos[7:-7]) + damping * (dq - data.qvel[6:-6])
        )
        torques.append(simulator.step().effort[6:-6])
        passage = sweep(before, face(), data.qpos[None, -7:-4], period)
        if passage.hit[0]:
            strike(model, data, passage.normal[0], passage.velocity[0], subject.club.restitution)
            speeds = (
                float(np.linalg.norm(passage.velocity)),
                float(np.linalg.norm(data.qvel[-6:-3])),
            )
    qpos = np.array(poses[::_SUBSTEPS])
    return SimulatedSwing(
        qpos, np.array(torques[::_SUBSTEPS]), *_observe(model, subject, qpos), *speeds
    )


def _observe(
    model: mujoco.MjModel, subject: Subject, poses: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    random, data = np.random.default_rng(0), mujoco.MjData(model)
    worn = [LANDMARKS[name] for name in _WORN.values()]
    bodies = [model.body(each[0]).id for each in (*worn, *_ON_CLUB.values())]
    on_body = places_of(subject, worn) + _MISPLACED * random.normal(size=(len(worn), 3))
    places = np.r_[on_body, [place for _, place in _ON_CLUB.values()]]
    sites = [model.site(name).id for name, *_ in KEYPOINTS]
    markers, keypoints = [], []
    for data.qpos[:] in poses:
        mujoco.mj_kinematics(model, data)
        markers.append(
            data.xpos[bodies] + np.einsum("mij,mj->mi", data.xmat[bodies].reshape(-1, 3, 3), places)
        )
        keypoints.append(data.site_xpos[sites])
    noisy = np.array(markers) + _NOISE * random.normal(size=np.shape(markers))
    return dict(zip([*_WORN, *_ON_CLUB], noisy.swapaxes(0, 1), strict=True)), np.array(keypoints)


def c3d_content(markers: dict[str, np.ndarray], rate: float = RATE, unit: str = "mm") -> bytes:
    """The values are written as they are. NaN marks a marker that is not seen."""
    writer = c3d.Writer(point_rate=rate, point_units=unit)
    points = np.stack(list(markers.values()), axis=1)
    rows = np.zeros((*points.shape[:2], 5), np.float32)
    rows[..., :3], rows[..., 3] = np.nan_to_num(points), -1.0 * np.isnan(points[..., 0])
    frames = np.empty((len(rows), 2), object)
    for frame, row in zip(frames, rows, strict=True):
        frame[0], frame[1] = row, np.zeros((0, 0))
    writer.add_frames(frames)
    writer.set_point_labels(list(markers))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That there are no analogue channels.
        writer.write(content := io.BytesIO())
    return content.getvalue()


def is_example(path: Path) -> bool:
    """A lab's capture may have our body's labels, but not also our club's, rate and length."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        reader = c3d.Reader(file)
        labels = [label.strip() for label in reader.point_labels]
        timing = reader.point_rate, reader.frame_count
    return labels == [*_WORN, *_ON_CLUB] and timing == (RATE, round(_END * RATE))
