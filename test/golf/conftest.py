from functools import partial

import numpy as np
import pytest

from golf_swing import example, replay
from golf_swing.analysis.swing import Options, analyse
from golf_swing.model.subject import Subject


@pytest.fixture
def small_videos(monkeypatch):
    """Drawing without a GPU takes time by the pixel."""
    monkeypatch.setattr(replay, "render", partial(replay.render, width=96, height=72))


@pytest.fixture(scope="session")
def simulated():
    return example.simulate(Subject())


@pytest.fixture(scope="session")
def write_markers(simulated, tmp_path_factory):
    """The simulated swing as a C3D file, with each marker's (frames, 3) passed through `change`."""

    def write(change=lambda label, points: 1000 * points, rename=lambda label: label, **options):
        changed = {rename(name): change(name, at.copy()) for name, at in simulated.markers.items()}
        path = tmp_path_factory.mktemp("capture") / "swing.c3d"
        seen = {label: at for label, at in changed.items() if at is not None}
        path.write_bytes(example.c3d_content(seen, **options))
        return path

    return write


@pytest.fixture(scope="session")
def swing(write_markers):
    return analyse(write_markers(), Options(mass=78))


@pytest.fixture(scope="session")
def keypoints(simulated):
    """As VideoPose3D exports them: 50 Hz, from the pelvis, x right, y down and z away."""
    points = (simulated.keypoints - simulated.keypoints[:, :1])[::5]
    noise = (
        0.004 * np.random.default_rng(0).normal(size=points.shape) * (np.arange(17) > 0)[:, None]
    )
    return (points[..., [1, 2, 0]] * (1, -1, -1) + noise).astype(np.float32)
