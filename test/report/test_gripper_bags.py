"""A bag of an arm with another gripper gives that gripper's gaps."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.bags import joint_state, write_bag
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from panda_tools.dataset import cli as dataset
from panda_tools.report import cli as report
from panda_tools.report.columns import STRING, TYPES


@pytest.fixture(scope="module")
def scene():
    return Scene("panda.xml", tool="robotiq_2f85")


def first_state(bag, out):
    assert dataset.main([str(bag), "--out", str(out)]) == 0
    return pq.read_table(out / "data")["observation.state"][0].as_py()[:-6]


def messages(scene, with_scene=True, names=None):
    (arm,), effort = scene.arms, np.zeros(13)
    position = np.r_[READY, arm.gripper.posture(0.03)]
    effort[:7] = Dynamics(scene).update(READY).inverse(np.zeros(7))
    if with_scene:
        text = Announcement("/sim_com_node", "run", 0, True, "", scene.description()).text()
        yield (
            "/panda/scene_description",
            1,
            bytes(TYPES.serialize_cdr(TYPES.types[STRING](text), STRING)),
        )
    for time in np.arange(1, 3, 0.01):
        state = joint_state(time, position, 0 * position, effort, names or arm.joint_names)
        yield "/panda/joint_states", time, state


def test_the_dataset_and_the_report_have_the_gap(scene, tmp_path):
    bag = write_bag(tmp_path / "bag", messages(scene))
    np.testing.assert_allclose(first_state(bag, tmp_path / "out"), [*READY, 0.03], atol=1e-5)
    assert report.main([str(bag), "-o", str(page := tmp_path / "page.html")]) == 0
    assert "with the robotiq_2f85" in page.read_text() and "30 mm apart" in page.read_text()


def test_with_no_scene_no_angle_is_taken_for_a_width_or_for_a_joint_of_the_arm(
    scene, tmp_path, capsys
):
    own = ["panda_tool_finger_joint1", *(f"panda_tool_joint{n}" for n in range(3, 8))]
    names = [*scene.arms[0].robot.joints, *own]
    bag = write_bag(tmp_path / "bag", messages(scene, False, names))
    np.testing.assert_allclose(first_state(bag, tmp_path / "out"), READY, atol=1e-6)
    assert "width is left out" in capsys.readouterr().err
