"""`Panda.simulated`: every call of the client, in this process."""

import re
import sys
import threading
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
import trimesh
from rig import Rig
from rosbags.highlevel import AnyReader

from panda_control import (
    ExecutionError,
    GraspError,
    ModelError,
    NotConnectedError,
    Panda,
    PandaError,
    PandaTimeoutError,
    ParameterError,
    PlanningError,
    pose_at,
)
from panda_core.paths import EXAMPLES_DIR, PANDA_MJCF, SHARE_DIR
from panda_core.robot import READY
from panda_tools.report.bag import read_bag
from panda_tools.report.cli import main as report

FAR = READY + 2.5 * np.eye(7)[0]


def true_tcp(arm):
    return arm.simulator.data.site("tcp").xpos


def run_example(name):
    lines = (EXAMPLES_DIR / f"{name}.py").read_text()
    exec(lines.replace("Panda()", 'Panda.simulated("pick_and_place.xml")'), names := {})
    return names["arm"].simulator


def test_the_examples_run_with_one_line_changed():
    cube = run_example("pick_and_place").data.body("cube").xpos
    np.testing.assert_allclose(cube, [0.5, 0.2, 0.22], atol=1e-3)
    turned = run_example("joint_impedance").state.qpos[:7]
    np.testing.assert_allclose(turned, READY + 0.3 * np.eye(7)[0], atol=5e-3)
    assert run_example("floating").state.time == pytest.approx(2, abs=0.002)
    back = run_example("cartesian_impedance").data.site("tcp").xpos
    np.testing.assert_allclose(back, [0.307, 0, 0.487], atol=3e-3)


def test_the_planning_pages_program_runs():
    program, attached, cloud, upright, timed = blocks_of("planning.md", "python")
    exec(program, names := {})
    np.testing.assert_allclose(names["arm"].q, READY, atol=1e-3)
    for block in attached, cloud, upright:
        exec(block, names)
    np.testing.assert_allclose(names["arm"].pose[:3, 3], [0.5, 0.2, 0.3], atol=1e-3)
    exec(timed, names)
    np.testing.assert_allclose(names["arm"].q, names["q"][-1], atol=1e-3)


def test_the_examples_of_contact_run(capsys):
    for name in "wipe", "weigh", "velocity":
        run_example(name)
    said = capsys.readouterr().out
    assert "table is at 0.209 m, and pushes back with 10.0 N" in said
    assert "weighs 0.10 kg" in said and "met the table at 0.220 m" in said
    assert "at rest at [0.357" in said


def blocks_of(page, language):
    text = (SHARE_DIR / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_page(page):
    names = {}
    for block in blocks_of(page, "python"):
        exec(block, names)


def test_the_tutorial_runs_as_it_is_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_page("tutorial.md")
    assert [capsys.readouterr().out] == blocks_of("tutorial.md", "text")
    assert report(["run"]) == 0 and "an FR3 with the hand" in Path("run.html").read_text()
    on_ros = blocks_of("tutorial.md", "python")[0].replace('.simulated("pick_and_place.xml")', "()")
    assert on_ros == (EXAMPLES_DIR / "pick_and_place.py").read_text()


def test_the_other_pages_run_too(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_page("without-ros.md")
    assert capsys.readouterr().out.startswith("The fingers hold something 0.040 m wide.")
    assert read_bag(Path("run")).topics and Path("run.mp4").stat().st_size
    trimesh.creation.box([100, 100, 20]).export("bowl.stl")  # A convex one needs no splitting.
    run_page("scenes.md")
    assert float(capsys.readouterr().out) == pytest.approx(0.22, abs=1e-3)
    for scene in blocks_of("scenes.md", "xml"):
        Path("mine.xml").write_text(scene)
        with Panda.simulated("mine.xml") as arm:
            arm.move_linear([0.4, 0, 0.4])


def test_time_passes_only_inside_calls_and_runs_repeat():
    runs = []
    for _ in range(2):
        with Panda.simulated(control_period=0.002) as arm:
            before = arm.simulator.state.time
            arm.set_target([0.4, 0.1, 0.4])
            assert arm.pose[0, 3] < 0.31 and arm.simulator.state.time == before
            arm.wait(0.5)
            assert arm.simulator.state.time == pytest.approx(before + 0.5)
            arm.move_arc([0.45, 0.05, 0.42], [0.4, -0.1, 0.4])
            runs.append(arm.q)
    np.testing.assert_array_equal(*runs)


def test_a_users_scene_in_any_order_and_with_gravcomp(write_model):
    ball = '<worldbody><body pos="1 1 1"><freejoint/><geom size="0.02"/></body></worldbody>'
    floating = PANDA_MJCF.read_text().replace("<body ", '<body gravcomp="1" ')
    (robot := Path(write_model()).with_name("robot.xml")).write_text(floating)
    scene = Path(write_model(ball, f'<include file="{robot}"/>'))
    with Panda.simulated(scene, gravity_compensation=True) as arm:
        arm.move_to_pose(pose_at(0.4, 0.2, 0.3))
        np.testing.assert_allclose(true_tcp(arm), [0.4, 0.2, 0.3], atol=1e-4)
        np.testing.assert_allclose(arm.pose[:3, 3], true_tcp(arm), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"model": "golfer.xml"}, ModelError, "Panda|joint"),
        ({"model": "absent.xml"}, ModelError, "not a file"),
        ({"lockstep": True}, ParameterError, "there is no lockstep; choose from model"),
        ({"control_period": 1}, ParameterError, "control_period must be"),
        ({"speed": 3}, ParameterError, "speed must be"),
        ({"viewer": "tv"}, ParameterError, "one of none, window, web"),
        ({"video": "run.avi"}, PandaError, r"\.gif or an \.mp4"),
        ({"record": "."}, PandaError, "exists already"),
    ],
)
def test_a_bad_start_names_its_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        Panda.simulated(**options)


def test_errors_are_those_of_the_ros_client():
    with Panda.simulated("pick_and_place.xml", speed=1) as arm:
        with pytest.raises(PlanningError, match="table"):
            arm.move_linear(pose_at(0.5, 0, 0.1))
        with pytest.raises(GraspError, match="nothing"):
            arm.grasp()
        arm.set_mode("floating")
        for call in lambda: arm.move_to_joints(FAR), lambda: arm.set_target([0.3, 0, 0.4]):
            with pytest.raises(ExecutionError, match="set it to tracking"):
                call()
        np.testing.assert_allclose(arm.q, READY, atol=1e-3)
    with pytest.raises(NotConnectedError, match="closed"):
        arm.wait(1)


def test_without_ros_the_plain_client_points_to_the_simulated_one(monkeypatch):
    monkeypatch.setitem(sys.modules, "panda_control.client.backends.ros.backend", None)
    with pytest.raises(NotConnectedError, match=r"Panda\.simulated"):
        Panda()


def interrupt(arm):
    raise KeyboardInterrupt


def stop_from_another_thread(arm):
    stopper = threading.Thread(target=arm.stop)
    stopper.start()
    stopper.join()


@pytest.mark.parametrize(
    ("how", "error"), [(interrupt, KeyboardInterrupt), (stop_from_another_thread, ExecutionError)]
)
def test_a_move_that_is_cut_short_does_not_go_on_in_the_next_call(how, error):
    with (rig := Rig()).client() as arm:
        rig.watch = lambda state: state.time_ns == 500_000_000 and how(arm)
        with pytest.raises(error):
            arm.move_to_joints(FAR)
        with pytest.raises(PandaTimeoutError):
            arm.move_to_joints(FAR, timeout=0)
        arm.wait(1)
        assert 0.01 < arm.q[0] < 0.3 and np.abs(arm.simulator.state.qvel).max() < 1e-3


def test_the_program_may_reset_the_simulator_or_send_its_own_torques():
    with Panda.simulated(gravity_compensation=True) as arm:
        arm.move_to_joints(READY + 0.2)
        arm.simulator.reset()
        arm.set_target([0.35, 0, 0.45])
        arm.wait(2)
        np.testing.assert_allclose(true_tcp(arm), [0.35, 0, 0.45], atol=1e-3)
        arm.set_mode("released")
        arm.simulator.command([0, 0, 0, 0, 0, 0, 1, 0])
        arm.wait(0.05)
        assert arm.simulator.state.qvel[6] > 0.3
        arm.wait(0.2)
        assert arm.simulator.held
        arm.set_mode("tracking")
        arm.move_to_joints(READY)
        np.testing.assert_allclose(arm.q, READY, atol=1e-3)


def test_the_bag_holds_the_run_even_if_the_program_fails(tmp_path):
    with pytest.raises(GraspError), Panda.simulated(record=tmp_path / "bag", speed=1) as arm:
        arm.move_to_pose(pose_at(0.35, 0.1, 0.45))
        arm.grasp()
    heard = {}
    with AnyReader([tmp_path / "bag"]) as bag:
        for connection, _, content in bag.messages():
            heard.setdefault(connection.topic, []).append(
                bag.deserialize(content, connection.msgtype)
            )
    states, point = heard["/panda/joint_states"], heard["/panda/tcp_pose"][-1].pose.position
    assert len(heard) == 13 and len(states) == round(arm.simulator.state.time * 1000) - 1
    np.testing.assert_array_equal(states[-1].position, arm.simulator.state.qpos)
    np.testing.assert_allclose([point.x, point.y, point.z], [0.35, 0.1, 0.45], atol=1e-4)
    for command, state in zip(heard["/panda/joint_torques"], states, strict=True):
        np.testing.assert_array_equal(command.data[:7], state.effort[:7])


def test_the_video_has_the_runs_length_and_replaces_only_its_own(tmp_path):
    (path := tmp_path / "run.mp4").write_text("mine")
    with pytest.raises(PandaError, match="force=True"):
        Panda.simulated(video=path)
    for force in True, False:
        with Panda.simulated("panda.xml", video=path, force=force, speed=1) as arm:
            arm.move_to_joints(READY + 0.3 * force)
    with av.open(path) as file:
        stream = file.streams.video[0]
        assert (stream.codec.name, stream.format.name) == ("h264", "yuv420p")  # As browsers need.
        assert stream.frames == 1 + int(arm.simulator.state.time * 25)


def test_the_web_viewer_is_on_loopback_and_ends_with_the_arm():
    pytest.importorskip("mujoco.studio", reason="the web viewer came with MuJoCo 4")
    others = set(psutil.Process().children())
    with Panda.simulated(viewer="web") as arm:
        (viewer,) = set(psutil.Process().children()) - others
        arm.wait(0.1)
        sockets = [s for p in [viewer, *viewer.children(True)] for s in p.net_connections("tcp")]
        addresses = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
        assert addresses and addresses <= {"127.0.0.1", "::1"}
    assert not viewer.is_running()
