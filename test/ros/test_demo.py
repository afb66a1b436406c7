import os
import re
import signal
import subprocess
import sys
import time

from arm_probe import PERIOD
from rosbags.rosbag2 import Reader

from panda_core.paths import EXAMPLES_DIR

DESCRIBE_GIF = """
import sys
from PIL import Image, ImageChops
gif = Image.open(sys.argv[1])
first = gif.convert("RGB")
gif.seek(gif.n_frames - 1)
print(gif.n_frames, ImageChops.difference(first, gif.convert("RGB")).getbbox() is not None)
"""


def test_the_demo_places_the_cube_and_films_and_records_it(tmp_path):
    video = tmp_path / "demo.gif"
    command = [sys.executable, "-m", "panda_tools.demo", "--viewer", "none", "--seed", "7"]
    demo = subprocess.run(
        [*command, "--video", video, "--record", tmp_path / "bag"], capture_output=True, text=True
    )
    assert demo.returncode == 0 and "Traceback" not in demo.stderr, demo.stderr
    assert float(re.search(r"(\S+) mm from the mark", demo.stdout)[1]) < 3
    python = os.environ.get("PANDA_MUJOCO_NATIVE_PYTHON", sys.executable)
    frames, moved = subprocess.check_output([python, "-c", DESCRIBE_GIF, video], text=True).split()
    assert int(frames) > 100 and moved == "True"

    page = tmp_path / "report.html"
    subprocess.run([python, "-m", "panda_tools.report", tmp_path / "bag", "-o", page], check=True)
    text = page.read_text()
    assert "lacks" not in text and "has no" not in text
    assert float(re.search(r"differ by at most (\S+)", text)[1]) < 0.02


def test_a_killed_demo_leaves_its_bag(graph, tmp_path):
    bag = tmp_path / "bag"
    command = [sys.executable, "-m", "panda_tools.demo", "--viewer", "none", "--record", bag]
    demo = graph.run(command)
    graph.wait_for(lambda: sum(f.stat().st_size for f in bag.glob("*.mcap")) >= 2e6, patience=900)
    time.sleep(0.03)  # Not in the middle of that save.
    assert demo.stop(signal.SIGKILL) < 0
    with Reader(bag) as reader:
        times = [time_ns for _, time_ns, _ in reader.messages()]
    assert len(times) > 1000 and times == sorted(times)


def test_the_torque_example_reaches_poses_that_the_ik_service_solved(graph):
    graph.start("sim_com_node", lockstep=True, control_period=PERIOD)
    graph.start("trac_ik_py.node")
    log = graph.finish(graph.start(EXAMPLES_DIR / "reach_poses.py"))
    errors = [float(error) for error in re.findall(r"error of (\S+) mm", log)]
    assert len(errors) == 3 and max(errors) < 1
