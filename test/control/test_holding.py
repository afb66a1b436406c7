"""What the planner takes to be held: squeezed, resting on something held, or attached."""

import pickle

import numpy as np
import pytest

from panda_control import Box, Panda, PandaError, PlanningError, Sphere, pose_at
from panda_control.client.backends.local import LocalBackend
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from panda_core.scene.attachments import Attachment

GRIP = np.array([0.52, -0.2, 0.215])
UP = np.array([0, 0, 0.1])


@pytest.fixture
def arm():
    with Panda.simulated("pick_and_place.xml", speed=0.6) as arm:
        yield arm


def another_client(arm):
    return Panda.with_backend(arm._backend.of_arm(arm._backend.world.arm_name))


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_box_that_the_fingers_only_push_is_still_an_obstacle(arm, is_closed):
    arm.world.remove("cube")
    arm.world.add("box", Box(0.1, 0.12, 0.1, mass=1), [0.6, -0.1, 0.25])
    if is_closed:
        arm.grasp(allow_empty=True)
    arm.move_to_pose(pose_at(0.52, -0.1, 0.29))
    assert arm.move_until_contact([0.06, 0, 0], force=3, velocity=0.03)
    with pytest.raises(PlanningError, match="touches box"):
        arm.plan([0.6, -0.1, 0.29])
    before = arm.world.pose("box")
    arm.move_to_pose([0.45, 0.1, 0.24])  # A box that went along would be in the table here.
    np.testing.assert_allclose(arm.world.pose("box"), before, atol=1e-3)


@pytest.fixture
def tray(arm):
    """The hand holds a tray with a stack on it. A block beside it touches it, and so does a mat."""
    arm.world.remove("cube")
    arm.world.add("mat", Box(0.1, 0.03, 0.004, mass=0.02), [0.58, -0.2, 0.202])
    arm.world.add("tray", Box(0.2, 0.05, 0.016, mass=0.05), [0.55, -0.2, 0.212])
    arm.world.add("lower", Box(0.03, 0.03, 0.03, mass=0.01), [0.62, -0.2, 0.235])
    arm.world.add("upper", Box(0.02, 0.02, 0.02, mass=0.01), [0.62, -0.2, 0.26])
    arm.world.add("block", Box(0.03, 0.03, 0.03, mass=0.2), [0.6655, -0.2, 0.215])
    arm.move_to_pose(pose_at(*GRIP + UP))
    arm.move_linear(GRIP)
    arm.grasp()
    return arm


def test_a_stack_on_a_held_tray_goes_with_it_and_its_neighbours_stay(tray):
    tray.world.add("lamp", Sphere(0.01), [0.62, -0.2, 0.43], fixed=True)
    with pytest.raises(PlanningError, match="upper touches lamp"):
        tray.move_linear(GRIP + 1.55 * UP)
    with pytest.raises(PlanningError, match="tray touches block"):
        tray.move_linear(GRIP + np.array([0.02, 0, 0.005]))
    with pytest.raises(PlanningError, match="tray touches mat"):
        tray.move_linear(GRIP - [0, 0, 0.0035])
    tray.move_to_pose(GRIP + UP - [0.02, 0, 0], speed=0.2)
    heights = [tray.world.pose(name)[2, 3] for name in ("upper", "mat", "block")]
    np.testing.assert_allclose(heights, [0.36, 0.202, 0.215], atol=0.005)


def test_fingers_that_are_linkages_hold_what_they_squeeze():
    with Panda.simulated("pick_and_place.xml", tool="robotiq_2f85", speed=0.6) as arm:
        arm.world.add("post", Box(0.01, 0.01, 0.01), [0.5, 0, 0.205], fixed=True)
        arm.move_to_pose(pose_at(0.5, -0.15, 0.3))
        arm.move_linear([0.5, -0.15, 0.235])
        arm.plan([0.5, 0, 0.238])
        arm.grasp()
        with pytest.raises(PlanningError, match="cube touches post"):
            arm.plan([0.5, 0, 0.238])


def test_a_plank_from_a_held_tray_to_a_support_is_no_load(tray):
    tray.world.add("post", Box(0.02, 0.02, 0.02), [0.58, -0.1, 0.21], fixed=True)
    tray.world.add("plank", Box(0.015, 0.14, 0.005, mass=0.01), [0.58, -0.15, 0.2226])
    tray.wait(0.1)
    with pytest.raises(PlanningError, match="tray touches plank"):
        tray.move_linear(GRIP + UP)


def test_an_attached_object_moves_in_every_clients_plans_until_it_is_detached(arm):
    earlier, tcp = another_client(arm), arm.pose[:3, 3]
    arm.world.add("wall", Box(0.02, 0.02, 0.02), [0.5, -0.15, 0.3], fixed=True)
    goal = tcp + 0.8 * UP  # The cube, far from the hand, would rise into the wall.
    for _ in range(2):
        arm.world.attach("cube")
    arm.world.add("other", Sphere(0.01), [0, 0.8, 0.01])
    for client in arm, earlier, another_client(arm):
        with pytest.raises(PlanningError, match="cube touches wall"):
            client.plan(goal)
    for _ in range(2):
        earlier.world.detach("cube")
    arm.plan(goal)
    np.testing.assert_allclose(arm.world.pose("cube")[:3, 3], [0.5, -0.15, 0.22], atol=1e-3)


def test_an_attached_object_bounds_the_tilt_of_a_plan_that_was_made_without_it(arm):
    arm.world.place("cube", arm.pose[:3, 3] - UP)
    swing = [arm.q + 0.6 * np.eye(7)[5], arm.q]
    plan = arm.plan(swing)
    arm.world.attach("cube")
    with pytest.raises(PlanningError, match="tilts what the hand now holds"):
        arm.execute(plan)


@pytest.mark.parametrize(
    "end",
    [
        lambda arm: arm.open(),
        lambda arm: arm.world.reset(),
        lambda arm: arm.world.place("cube", [0.5, -0.15, 0.22]),
        lambda arm: (arm.world.remove("cube"), arm.world.add("cube", Sphere(0.02), [0.5, 0, 0.22])),
    ],
)
def test_what_else_ends_an_attachment(arm, end):
    arm.world.attach("cube")
    arm.grasp(allow_empty=True)
    with pytest.raises(PlanningError, match="cube touches table"):
        arm.plan(arm.pose[:3, 3] - 0.3 * UP)
    end(arm)
    arm.plan(arm.pose[:3, 3] - 0.3 * UP)


def test_only_a_loose_object_can_be_attached(arm):
    with pytest.raises(PandaError, match="'table' is fixed"):
        arm.world.attach("table")
    for call in arm.world.attach, arm.world.detach:
        for name in "cub", "":
            with pytest.raises(PandaError, match="no object"):
                call(name)
    assert arm.simulator.scene is arm.simulator.scene.original


def test_another_arm_avoids_an_attached_object_and_can_take_it_over():
    with Panda.simulated("two_arms.xml", arm="left", speed=1) as left:
        right = left.world.arm("right")
        left.world.attach("bar")
        left.move_linear(left.pose[:3, 3] + 3 * UP * [1, 1, 0.6])
        carried = right.world.pose("bar")[:3, 3] + [-0.1, 0, 0.18]
        with pytest.raises(PlanningError, match="touches bar"):
            right.plan(pose_at(*carried - [0, 0.04, 0]))
        right.world.attach("bar")
        left.plan(left.pose[:3, 3] - 2 * UP)
        with pytest.raises(PlanningError, match="bar touches floor"):
            right.plan(right.pose[:3, 3] - 2 * UP)


def test_a_client_with_its_own_scene_follows_what_it_has_moved():
    arm = Panda.__new__(Panda)
    backend = LocalBackend.create("pick_and_place.xml", "", {}, "none", None, None, False)
    arm._attach(backend, 0.6, 0, None, Scene("pick_and_place.xml"))
    arm.move_to_pose(pose_at(0.5, -0.15, 0.22))
    arm.grasp()
    arm.move_to_pose([0.5, 0.1, 0.221])
    arm.open()
    with pytest.raises(PlanningError, match="touches cube"):
        arm.plan(pose_at(0.5, 0.14, 0.22))
    arm.world.reset()
    arm.plan(pose_at(0.5, 0.14, 0.22))


def test_attachments_travel_with_the_scene():
    scene = Scene("pick_and_place.xml").attached(Attachment.at("cube", "panda", pose_at(0, 0, 0.1)))
    news = Announcement("", "", 1, False, "", scene.description(), True, scene.attachments)
    for copy in Announcement.read(news.text()).scene(), pickle.loads(pickle.dumps(scene)):
        np.testing.assert_allclose(copy.attachment("cube").pose, pose_at(0, 0, 0.1), atol=1e-12)
    earlier = '{"owner": "", "run": "", "revision": 0, "is_original": true, "arm": ""}'
    assert not Announcement.read(f"<!-- {earlier} -->\n{news.description}").scene().attachments
