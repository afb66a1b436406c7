"""The bag of `Panda.simulated` is on the disk however the program ends."""

import resource
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest
from rosbags.rosbag2 import Reader

from panda_control import Panda
from panda_core.files import OutputError
from panda_tools.dataset.cli import main as dataset
from panda_tools.report.cli import main as report

PROGRAM = """
import sys
from panda_control import Panda
with Panda.simulated({arguments}, record=sys.argv[1]) as arm:
    arm.wait(1)
    print(round(arm.simulator.state.time * 1000), flush=True)
    {then}
"""


def start(bag, then, arguments="''"):
    """The process, and the periods that it has simulated."""
    program = PROGRAM.format(then=then, arguments=arguments)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", program, bag], **pipes)
    return process, int(process.stdout.readline())


def count_states(bag, topic="/panda/joint_states"):
    with Reader(bag) as reader:
        topics = [connection.topic for connection, _, _ in reader.messages()]
    return topics.count(topic)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_idle_program_that_is_killed_loses_nothing(tmp_path, ending):
    process, periods = start(bag := tmp_path / "bag", "input()")
    with process:
        time.sleep(1)
        process.send_signal(ending)
        assert process.wait() == -ending
    assert count_states(bag) == periods - 1


def test_both_arms_are_in_a_bag_that_was_not_closed(tmp_path):
    process, periods = start(bag := tmp_path / "bag", "input()", "'two_arms.xml', arm='left'")
    with process:
        time.sleep(1)
        process.kill()
        process.wait()
    for arm in "left", "right":
        assert count_states(bag, f"/{arm}/panda/joint_states") == periods - 1


@pytest.mark.parametrize("torn_bytes", [0, 1000])
def test_a_busy_program_that_is_killed_leaves_a_bag_for_our_commands(tmp_path, torn_bytes):
    process, _ = start(bag := tmp_path / "bag", "arm.wait(1000)")
    with process:
        time.sleep(1)
        process.kill()
    with (bag / "bag.mcap").open("r+b") as file:
        file.truncate(file.seek(-torn_bytes, 2))
    assert report([str(bag), "-o", str(tmp_path / "page.html")]) == 0
    assert dataset([str(bag), "--out", str(tmp_path / "dataset")]) == 0


def test_ctrl_c_leaves_a_complete_bag(tmp_path):
    process, periods = start(bag := tmp_path / "bag", "arm.wait(1000)")
    with process:
        process.send_signal(signal.SIGINT)
    assert count_states(bag) >= periods - 1
    with Reader(bag / "bag.mcap") as reader:
        assert reader.storage.chunks  # The index.


def test_a_change_of_directory_moves_neither_bag_nor_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Panda.simulated(record="bag", video="run.gif") as arm:
        Path("elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        arm.wait(0.05)
    assert count_states(tmp_path / "bag") and (tmp_path / "run.gif").is_file()
    assert not list(Path().iterdir())


def test_the_run_is_not_kept_in_memory(tmp_path):
    with Panda.simulated(record=tmp_path / "bag") as arm:
        arm.wait(0.1)
        tracemalloc.start()
        arm.wait(2)
        time.sleep(1)
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert kept < 1e6


def test_a_folder_that_appears_meanwhile_is_left_alone(tmp_path):
    arm = Panda.simulated(record=(bag := tmp_path / "bag"))
    bag.mkdir()
    (bag / "bag.mcap").write_text("mine")
    arm.wait(0.5)
    with pytest.raises(OutputError, match="exists"):
        arm.close()
    assert [file.read_text() for file in bag.iterdir()] == ["mine"]


def test_a_full_disk_ends_the_recording_and_keeps_what_was_saved(tmp_path, caplog):
    arm, limits = (
        Panda.simulated(record=tmp_path / "bag"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    arm.wait(0.2)
    time.sleep(1)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        arm.wait(1)
        time.sleep(1)
        with pytest.raises(OutputError, match="too large"):
            arm.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "the recording ends here" in caplog.text and count_states(tmp_path / "bag") >= 200
