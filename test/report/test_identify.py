"""`panda-identify` on simulated arms whose joints it is not told."""

import io
import re

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from own_joints import errors, read, write_unknown_joints

from benchmarks import bags
from panda_control import Box, Panda, PlanningError, pose_at
from panda_core.dynamics import Dynamics
from panda_core.joints import JointParameters
from panda_core.paths import SHARE_DIR
from panda_core.robot import READY
from panda_core.scene import Scene
from panda_tools.identify.cli import main
from panda_tools.identify.excitation import plan_excitation
from panda_tools.report.bag import read_bag
from panda_tools.report.regression import rigid_bodies
from panda_tools.report.run import align


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return write_unknown_joints(tmp_path_factory.mktemp("joints") / "truth.yaml", 0)


@pytest.fixture(scope="module")
def ordinary(truth):
    """The bag of a pick and place of a heavy block, and of moves with it and without."""
    bag, random = truth.with_name("ordinary"), np.random.default_rng(1)
    with Panda.simulated("pick_and_place.xml", joints=truth, record=bag, speed=0.6) as arm:
        arm.world.add("block", Box(0.04, 0.04, 0.04, mass=0.4), [0.5, 0.1, 0.22])
        for holds in False, True:
            if holds:
                arm.move_to_pose(pose_at(0.5, 0.1, 0.3))
                arm.move_linear(pose_at(0.5, 0.1, 0.22))
                arm.grasp(force=60)
                arm.move_linear(pose_at(0.5, 0.1, 0.4))
            for speed in 0.4, 0.8, 0.6:
                goal = READY + random.uniform(-0.5, 0.5, 7)
                arm.move_to_joints(goal, speed=speed, max_tilt=3)
    return bag


@pytest.fixture(scope="module")
def columns(ordinary):
    run = align(read_bag(ordinary), Dynamics())
    rows = (each.values[::5] for each in (run.position, run.velocity, run.effort))
    return run.position.time[::5], *(np.c_[each, each[:, 7]] for each in rows)


def states_alone(folder, time, *rows):
    """A bag that does not say whose the states are."""
    messages = (
        ("/joint_states", now, bags.joint_state(now, *state))
        for now, *state in zip(time + 1, *rows, strict=True)
    )
    return bags.write_bag(folder / "bag", messages)


def fit(bag, folder, *options):
    assert main([str(bag), "--out", str(folder / "found.yaml"), *options]) == 0
    return folder / "found.yaml"


def test_unknown_joints_are_recovered_from_ordinary_moves(ordinary, truth, tmp_path, capsys):
    off = errors(found := fit(ordinary, tmp_path), truth)
    assert off["dry_friction"].max() < 0.05
    assert off["damping"].max() < 0.1 and off["armature"].max() < 0.02
    values, bounds = read(found)
    assert np.isnan(bounds["sensor_offset"]).all() and not values["sensor_offset"].any()
    assert (off["dry_friction"] < 2 * bounds["dry_friction"]).all()
    after, before = re.search(
        r"error is (\S+) N·m RMS, against (\S+)", capsys.readouterr().out
    ).groups()
    assert float(after) < 0.1 * float(before)
    assert found.with_suffix(".html").read_text().count("<img") == 1
    np.testing.assert_array_equal(
        Scene(joints=found).model.dof_frictionloss[:7], values["dry_friction"]
    )


def test_options_that_contradict_the_bag_are_pointed_out(ordinary, tmp_path, capsys):
    (tmp_path / "found.yaml").write_text("version: 1")
    fit(ordinary, tmp_path, "--robot", "fr3", "--force")
    assert "own scene has a Panda with the hand, but" in capsys.readouterr().err


def test_motors_are_told_from_the_torques_alone_though_states_are_lost(columns, truth, tmp_path):
    is_kept = np.arange(len(columns[0])) % 8 < 5
    found = fit(states_alone(tmp_path, *(each[is_kept] for each in columns)), tmp_path)
    assert errors(found, truth)["dry_friction"].max() < 0.05


def test_sensors_are_told_too_and_show_nothing_of_the_motors(columns, truth, tmp_path, capsys):
    """The torques are Pinocchio's, of links that are a tenth lighter than ours."""
    model = pin.buildModelFromUrdf(str(SHARE_DIR / "urdf/panda.urdf"))
    for index, inertia in enumerate(model.inertias):
        model.inertias[index] = pin.Inertia(0.9 * inertia.mass, inertia.lever, inertia.inertia)
    (time, q, dq, _), data, true = columns, model.createData(), read(truth)[0]
    states = zip(q, dq, np.gradient(dq, time, axis=0), strict=True)
    felt = np.array([pin.rnea(model, data, *state).copy() for state in states])
    felt[:, :7] += true["sensor_offset"] + true["sensor_friction"] * np.tanh(dq[:, :7] / 0.1)
    felt += np.random.default_rng(0).normal(0, 0.05, felt.shape)
    found = fit(states_alone(tmp_path, time, q, dq, felt), tmp_path)
    (values, bounds), off = read(found), errors(found, truth)
    assert off["sensor_friction"].max() < 0.03
    assert (off["sensor_offset"] < 2 * bounds["sensor_offset"]).all()
    assert np.median(off["sensor_offset"]) < 0.03
    assert tuple(values["dry_friction"]) == JointParameters().dry_friction
    assert "a link-side sensor does not feel them" in capsys.readouterr().out


def test_stamps_of_another_clock_are_refused(columns, tmp_path, capsys):
    bag = states_alone(tmp_path, 1.3 * columns[0], *columns[1:])
    assert main([str(bag), "--out", str(tmp_path / "found.yaml")]) == 1
    assert "stamps do not fit their velocities" in capsys.readouterr().err


def test_a_joint_that_hardly_moved_keeps_its_default_and_is_named(truth, tmp_path, capsys):
    with Panda.simulated("panda.xml", joints=truth, record=tmp_path / "bag") as arm:
        for way, speed in (0.4, 0.5), (-0.4, 1), (0.3, 0.8), (0, 0.4):
            arm.move_to_joints(READY + way * np.array([1, 1, 0.05, 1, 0, 1, 1]), speed=speed)
    values, bounds = read(found := fit(tmp_path / "bag", tmp_path))
    assert "The defaults stay for joints 3 and 5," in capsys.readouterr().out
    assert np.flatnonzero(np.isnan(bounds["dry_friction"])).tolist() == [2, 4]
    for name in "dry_friction", "damping", "armature":
        assert tuple(values[name][[2, 4]]) == getattr(JointParameters(), name)[2:5:2]
    assert errors(found, truth)["dry_friction"][[0, 1, 3, 5, 6]].max() < 0.05


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--end", "0.4"], "the arm hardly moves"),
        (["--speed", "0.2"], "--speed needs --collect"),
        (["--collect", "--simulated", "panda.xml"], "exists already"),
        (["--out", "found.html"], "must be a .yaml file"),
        (["--out", "mine.yaml"], "mine.yaml exists already"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(
    columns, tmp_path, monkeypatch, capsys, options, words
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("mine")
    assert main([str(states_alone(tmp_path, *(each[:100] for each in columns))), *options]) == 1
    assert words in capsys.readouterr().err
    assert sorted(each.name for each in tmp_path.iterdir()) == ["bag", "mine.yaml"]


def test_collecting_asks_first_and_works_on_one_arm_of_two(truth, tmp_path, monkeypatch, capsys):
    words = ["--collect", "--simulated", "two_arms.xml", "--arm", "right", "--joints", str(truth)]
    words += ["--seconds", "10", "--speed", "0.7", "--out", str(out := tmp_path / "right.yaml")]
    monkeypatch.setattr("sys.stdin", io.StringIO("\ny\n"))
    assert main(words) == 1 and not any(tmp_path.iterdir())
    said = capsys.readouterr()
    assert "Joint 7 turns by" in said.out and "nothing has moved" in said.err
    (tmp_path / "right_bag").mkdir()
    assert main(words) == 0 and "right_bag1" in capsys.readouterr().out
    assert errors(out, truth)["dry_friction"].max() < 0.05
    again, measured = (
        [str(tmp_path / "right_bag1"), "--out", str(out), "--tool", "none"],
        out.read_text(),
    )
    assert main(again) == 1 and out.read_text() == measured


def test_the_motion_keeps_clear_of_obstacles_and_needs_room():
    arm = Panda.simulated("panda.xml")
    start = arm.q
    arm.world.add("wall", Box(1, 0.02, 0.9), [0.3, 0.2, 0.5], fixed=True)
    model, data = arm.simulator.model, arm.simulator.data
    plans = plan_excitation(arm, 30, 0.4)
    np.testing.assert_allclose([plans[0].start, plans[-1].end], [start, start], atol=1e-6)
    for data.qpos[:7] in np.vstack([plan.q[::10] for plan in plans]):
        mujoco.mj_forward(model, data)
        assert model.body("wall").id not in model.geom_bodyid[data.contact.geom]
    arm.world.reset()
    arm.world.set_cloud(np.mgrid[0.1:0.5:0.02, -0.2:0.2:0.02, 0.4:0.8:0.02].reshape(3, -1).T)
    with pytest.raises(PlanningError, match="no room here"):
        plan_excitation(arm, 30, 0.4)


def test_the_slopes_by_each_links_inertials_are_pinocchios():
    model = pin.buildModelFromUrdf(str(SHARE_DIR / "urdf/panda.urdf"))
    motion = np.random.default_rng(0).uniform(-1, 1, (3, 5, 7))
    bodies = rigid_bodies(Dynamics(), motion)
    for row, state in enumerate(np.pad(motion, ((0, 0), (0, 0), (0, 2))).swapaxes(0, 1)):
        theirs = pin.computeJointTorqueRegressor(model, model.createData(), *state)[:7, :70]
        theirs = theirs.reshape(7, 7, 10)[..., [0, 1, 2, 3, 4, 6, 9, 5, 7, 8]]
        np.testing.assert_allclose(
            (bodies.by_motion + bodies.by_weight)[row, :, :7], theirs, atol=1e-6
        )
