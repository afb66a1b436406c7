"""Each command knows its own videos, and takes no other for one."""

from pathlib import Path

import numpy as np
import pytest

from golf_swing.replay import ANALYSIS_VIDEO, POLICY_VIDEO
from panda_core.files import OutputError, is_recognised
from panda_core.render.photographer import Reel
from panda_core.render.studio import write_video
from panda_core.render.video import VideoKind
from panda_core.scene import Scene

EARLIER = Path(__file__).parents[1] / "earlier_output"
DEMO, SCENE = "the demo", "pick_and_place.xml"


def authors(path):
    kinds = {"analyze": ANALYSIS_VIDEO, "play": POLICY_VIDEO}
    if path.suffix == ".gif":
        del kinds["analyze"]  # It only ever asks about replay.mp4.
    kinds["client"] = VideoKind("Panda.simulated")
    found = [name for name, kind in kinds.items() if is_recognised(path, kind.recognise)]
    try:
        write_video(Reel(DEMO, path, False, []))
    except OutputError:
        return found
    return [*found, "demo"]


def test_a_video_of_the_first_release_has_no_signature_and_is_kept():
    assert authors(EARLIER / "demo.mp4") == []


@pytest.mark.parametrize("name", ["a.gif", "a.MP4"])
def test_a_video_is_known_by_its_signature_whatever_it_shows(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(POLICY_VIDEO.encode(path.suffix, iter(np.zeros((2, 8, 8, 3), "u1")), 10))
    assert authors(path) == ["play"]


@pytest.mark.parametrize(("name", "rate"), [("a.gif", 25), ("a.mp4", 25), ("a.mp4", 30)])
def test_an_unsigned_video_of_our_size_and_rate_is_not_ours(tmp_path, monkeypatch, name, rate):
    path, frames = tmp_path / name, np.full((2, 480, 640, 3), (155, 183, 219), "u1")
    with monkeypatch.context() as patch:
        patch.setattr(VideoKind, "signature", "")
        path.write_bytes(POLICY_VIDEO.encode(path.suffix, iter(frames), rate))
    assert authors(path) == []


def test_the_demo_replaces_another_video_only_by_force(tmp_path):
    (path := tmp_path / "demo.mp4").write_bytes(b"mine")
    takes = [(scene := Scene(SCENE), scene.model.key_qpos[:1])]
    with pytest.raises(OutputError, match="--force"):
        write_video(Reel(DEMO, path, False, takes))
    write_video(Reel(DEMO, path, True, takes))
    assert authors(path) == ["demo"]
