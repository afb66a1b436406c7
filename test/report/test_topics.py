"""Which of a bag's joint states are an arm's, and which its fingers'."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.bags import joint_state, write_bag
from panda_core.gripper import FINGER_JOINTS
from panda_core.robot import ARM_JOINTS, READY
from panda_tools.dataset import cli as dataset
from panda_tools.report import cli as report


def driver(arm, gripper, gap=0.03):
    for time in np.arange(1, 2, 0.02):
        yield gripper, time, joint_state(time, np.full(2, gap / 2), names=FINGER_JOINTS)
        yield arm, time, joint_state(time, READY, names=ARM_JOINTS)
        yield "/head/joint_states", time, joint_state(time, np.zeros(2), names=["pan", "tilt"])


def first_state(bag, out, *options):
    assert dataset.main([str(bag), "--out", str(out), *options]) == 0
    return pq.read_table(out / "data")["observation.state"][0].as_py()[:8]


@pytest.mark.parametrize(
    ("arm", "gripper", "storage"),
    [
        ("/joint_states", "/franka_gripper/joint_states", "mcap"),
        ("/joint_states", "/joint_states", "mcap"),
        ("/lab/joint_states", "/lab/fr3_gripper/joint_states", "sqlite3"),
        ("/panda/joint_states", "/panda/franka_gripper/joint_states", "mcap"),
    ],
)
def test_a_gripper_is_no_second_arm_and_gives_the_width(tmp_path, arm, gripper, storage):
    bag = write_bag(tmp_path / "bag", driver(arm, gripper), storage)
    np.testing.assert_allclose(first_state(bag, tmp_path / "out"), [*READY, 0.03], atol=1e-6)


def test_the_report_offers_only_the_arms(tmp_path, capsys):
    left, right = (
        [*driver(f"/{side}/joint_states", f"/{side}/franka_gripper/joint_states", gap)]
        for side, gap in (("left", 0.02), ("right", 0.05))
    )
    out = ["-o", str(tmp_path / "page.html")]
    assert report.main([str(write_bag(tmp_path / "one", left)), *out]) == 0
    assert report.main([str(both := write_bag(tmp_path / "both", left + right)), *out]) == 1
    assert capsys.readouterr().err.endswith("--namespace: /left, /right\n")
    assert first_state(both, tmp_path / "out", "--namespace", "right")[7] == pytest.approx(0.05)
