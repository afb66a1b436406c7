import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from own_arms import settings_of
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Writer

from benchmarks import bags
from panda_control import Panda
from panda_core.dynamics import Dynamics
from panda_core.gripper import FINGER_JOINTS
from panda_core.robot import ARM_JOINTS, READY
from panda_tools.report.bag import COMMANDS, DESIRED, TERMS, read_bag
from panda_tools.report.cli import main
from panda_tools.report.columns import TYPES
from panda_tools.report.run import align

EARLIER = Path(__file__).parents[1] / "earlier_output"
STATES = "panda/joint_states"


@pytest.fixture(scope="module")
def run(simulate):
    return [column[::2] for column in simulate(0.5)]


def messages(run, namespace="", only=None):
    for time, q, dq, effort, command, desired, terms in zip(*run, strict=True):
        topics = {
            STATES: bags.joint_state(time, q, dq, effort),
            COMMANDS: bags.command(time, command),
            DESIRED: bags.joint_state(time - 0.001, desired, names=ARM_JOINTS),
        }
        if not only:
            topics |= {
                t: bags.joint_state(time, effort=e) for t, e in zip(TERMS, terms, strict=True)
            }
        for topic in only or topics:
            yield f"{namespace}/{topic}", time, topics[topic]


@pytest.fixture(scope="module", params=["mcap", "sqlite3"])
def whole(run, request, tmp_path_factory):
    return bags.write_bag(
        tmp_path_factory.mktemp("bags") / "run", messages(run, "/lab/left"), request.param
    )


def report(bag, folder, *options):
    assert main([str(bag), "-o", str(folder / "page.html"), *options]) == 0
    return (folder / "page.html").read_text()


def test_a_whole_bag_gives_every_section_in_one_file(whole, tmp_path):
    page = report(whole, tmp_path)
    assert page.count("<h2>") == 8 and page.count("<img") == 6 and 'class="note"' not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert float(re.search(r"fingers: (\S+) ±", page)[1]) == pytest.approx(0.5, rel=0.01)
    assert float(re.search(r"differ by at most (\S+)", page)[1]) < 1e-3


def test_the_numbers_are_those_that_were_written(whole, run):
    read = align(read_bag(whole), Dynamics())
    np.testing.assert_allclose(read.position.time, run[0] - run[0][0], atol=1e-9)
    for signal, written in zip(
        (read.position, read.velocity, read.effort, read.command), run[1:], strict=False
    ):
        np.testing.assert_array_equal(signal.values, written[:, :8])


@pytest.mark.parametrize("share", [0.35, 0.8, 1])
def test_a_cut_off_bag_gives_what_came_before(whole, run, tmp_path, share):
    cut = shutil.copytree(whole, tmp_path / "cut", ignore=shutil.ignore_patterns("*.yaml"))
    (file,) = cut.iterdir()
    kept = file.read_bytes()[: int(file.stat().st_size * share)]
    file.write_bytes(kept)
    read = align(read_bag(cut), Dynamics())
    count = len(read.position.time)
    assert count / len(run[0]) == pytest.approx(share, abs=0.04)
    np.testing.assert_array_equal(read.position.values, run[1][:count, :8])
    assert ("cut off" if share < 1 else "metadata.yaml is missing") in read.notes[0]
    assert list(cut.iterdir()) == [file] and file.read_bytes() == kept


@pytest.mark.parametrize(("only", "missing"), [(STATES, COMMANDS), (COMMANDS, "no joint states")])
def test_missing_topics_are_named(run, tmp_path, only, missing):
    page = report(bags.write_bag(tmp_path / "bag", messages(run, only=[only])), tmp_path)
    assert missing in page and DESIRED in page and TERMS[0] in page and "<img" in page


def test_a_drivers_own_states_in_any_order_with_a_reset_and_a_bad_message(run, tmp_path):
    def shuffled():
        for index, (time, *rows) in enumerate(zip(*run[:4], strict=True)):
            order = np.roll(np.arange(7), index // 1000)
            names = [f"fer_joint{joint + 1}" for joint in order]
            stamp = 1.7e9 + (time if index < 1500 else time - 2)
            yield (
                "/franka/joint_states",
                time,
                bags.joint_state(stamp, *(r[order] for r in rows), names),
            )
        yield "/franka/joint_states", time, b"\0\1\0\0nonsense"

    bag = bags.write_bag(tmp_path / "bag", shuffled())
    read = align(read_bag(bag), Dynamics())
    np.testing.assert_array_equal(read.position.values[:, :7], run[1][:, :7])
    np.testing.assert_allclose(read.position.time, run[0] - run[0][0], atol=1e-5)
    assert "1 messages" in read.notes[0] and "reset" in read.notes[1]
    assert "kg, at x" in report(bag, tmp_path)


def test_a_cut_off_file_with_messages_out_of_order(run, tmp_path):
    both = messages(run, only=[STATES, COMMANDS])
    early = ((topic, time - 0.01 * topic.endswith("torques"), data) for topic, time, data in both)
    (file,) = bags.write_bag(tmp_path / "bag", early).glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert len(align(read_bag(file.parent), Dynamics()).position.time) > 0.45 * len(run[0])


def test_two_arms_need_a_choice_and_names_stay_text(run, tmp_path, capsys):
    short = [column[:50] for column in run]
    both = [*messages(short, only=[STATES]), *messages(short, "/<b>", [STATES])]
    bag = bags.write_bag(tmp_path / "<i>bag", both)
    assert main([str(bag), "-o", str(tmp_path / "page.html")]) == 1
    assert "--namespace: /, /<b>" in capsys.readouterr().err
    page = report(bag, tmp_path, "--namespace", "<b>")
    assert "<b>" not in page and "<i>" not in page and "too poor" in page


@pytest.mark.parametrize("options", [[], ["-o", "bag.html"]])
def test_only_its_own_page_is_replaced_without_force(run, tmp_path, monkeypatch, capsys, options):
    monkeypatch.chdir(tmp_path)
    page, arguments = Path("bag.html"), ["bag", *options]
    for other in "<!doctype html><p>My notes", (EARLIER / "swing/report.html").read_text():
        page.write_text(other)
        assert main(arguments) == 1  # Before it has looked for the bag.
        (line,) = capsys.readouterr().err.splitlines()
        assert "bag.html exists" in line and "--force" in line and page.read_text() == other

    bags.write_bag(Path("bag"), messages([column[:50] for column in run], only=[COMMANDS]))
    assert main([*arguments, "--force"]) == 0 and "Panda run: bag" in page.read_text()
    assert main(arguments) == 0
    shutil.copy(EARLIER / "bag.html", page)
    assert main(arguments) == 0 and "<img" in page.read_text()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "does not exist"),
        ("a.mcap", "no ROS 2 bag"),
        ("a.db3", "no ROS 2 bag"),
        ("a.bag", "no ROS 2 bag"),
    ],
)
def test_what_is_no_bag_is_refused_in_one_line(tmp_path, capsys, name, cause):
    if name != "absent":
        (tmp_path / name).write_text("not a bag at all, whatever its name says")
    assert main([str(tmp_path / name), "-o", str(tmp_path / "page.html")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "page.html").exists()


def test_a_bag_brings_its_own_arm_and_options_stand_in_for_that(tmp_path):
    scene = settings_of("an FR3 with a tool on a wall", tmp_path)
    with Panda.simulated(**scene, record=tmp_path / "bag", speed=0.6, control_period=0.002) as arm:
        link7, load = arm.simulator.model.body("link7"), 0.4
        link7.ipos = (link7.mass * link7.ipos + load * np.array([0, 0, 0.157])) / (
            link7.mass + load
        )
        link7.mass += load
        for turn in 1, -1, 0:
            arm.move_to_joints(READY + turn * np.array([0.5, 0.4, 0.3, 0.4, 1, 0.6, 1]))

    def mass(page):
        return float(re.search(r"(?:tool|fingers): (\S+) ±|$", page)[1] or "nan")

    page = report(tmp_path / "bag", tmp_path)
    assert "an FR3 without the hand" in page and "left out" not in page
    assert mass(page) == pytest.approx(load, abs=0.005)
    options = [f"--{name}={value}" for name, value in scene.items()]
    assert mass(report(tmp_path / "bag", tmp_path, *options)) == pytest.approx(load, abs=0.005)
    assert mass(report(tmp_path / "bag", tmp_path, "--tool=hand")) != pytest.approx(load, abs=0.1)


def duration_and_mass(page):
    found = re.search(r"to (\S+) s,", page), re.search(r": (\S+) ± \S+ kg", page)
    return tuple(float(each[1]) for each in found)


def late_copies(time, q, dq, effort):
    """A slower publisher's."""
    if not round(time * 500) % 10:
        yield "/joint_states", time + 1e-4, bags.joint_state(time - 0.007, q, dq, effort)


@pytest.mark.parametrize(
    ("stamp", "extra"),
    [
        (lambda time: time + 100, late_copies),
        (lambda time: (time + 1.7e9) * (time > 0.004), None),
        (lambda time: (time + 1.7e9) * (time > 0.1), None),
        (lambda time: time + 1.7e9 * (time > 3), None),
    ],
)
def test_other_publishers_and_clocks_that_jump_change_nothing(run, tmp_path, stamp, extra):
    def written():
        for time, *state in zip(*run[:4], strict=True):
            yield "/joint_states", time, bags.joint_state(stamp(time), *state)
            for topic, arrival, message in extra(stamp(time), *state) if extra else ():
                yield topic, arrival - 100, message

    page = report(bags.write_bag(tmp_path / "bag", written()), tmp_path)
    assert duration_and_mass(page) == pytest.approx((np.ptp(run[0]), 0.5), rel=0.02)


@pytest.mark.parametrize("topic", ["/panda_gripper/joint_states", "/joint_states"])
def test_the_fingers_may_have_messages_of_their_own(run, tmp_path, topic):
    def written():
        for index, (time, *state) in enumerate(zip(*run[:4], strict=True)):
            arm = (row[:7] for row in state)
            yield "/franka/joint_states", time, bags.joint_state(time, *arm, names=ARM_JOINTS)
            if not index % 30:
                yield topic, time, bags.joint_state(time, np.full(2, 0.015), names=FINGER_JOINTS)

    page = report(bags.write_bag(tmp_path / "bag", written()), tmp_path)
    assert "Fingers 30 mm apart: 0.50" in page or "Fingers 30 mm apart: 0.49" in page


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag_needs_no_metadata(run, tmp_path, mode):
    writer = Writer(tmp_path / "bag", version=8)
    writer.set_compression(CompressionMode[mode], CompressionFormat.ZSTD)
    with writer:
        topic = writer.add_connection(f"/{STATES}", bags.JOINT_STATE, typestore=TYPES)
        for _, time, message in messages(run, only=[STATES]):
            writer.write(topic, round(time * 1e9), message)
    (tmp_path / "bag/metadata.yaml").unlink()
    page = report(tmp_path / "bag", tmp_path)
    assert duration_and_mass(page) == pytest.approx((np.ptp(run[0]), 0.5), rel=0.02)


def test_a_real_panda_without_its_hand(tmp_path):
    if not (path := os.environ.get("PANDA_LOG")):
        pytest.skip("set PANDA_LOG to a real Panda's log")
    with np.load(path) as log:
        rows = zip(*(log[name][::4] for name in ("t", "q", "dq", "tau_J")), strict=True)
        states = [(row[0], bags.joint_state(*row, names=ARM_JOINTS)) for row in rows]
    bag = bags.write_bag(tmp_path / "bag", (("/joint_states", *each) for each in states))
    assert "so the hand is missing" in report(bag, tmp_path)
    assert abs(duration_and_mass(report(bag, tmp_path, "--tool", "none"))[1]) < 0.15
