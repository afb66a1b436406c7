"""A running move stops before an object that is put in its way. MuJoCo's contacts are the judge."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from rig import Rig

from panda_control import Box, ObstacleError, Sphere
from panda_control.motion.planner import Planner

START, GOAL, WALL = [0.4, -0.3, 0.3], [0.4, 0.3, 0.3], Box(0.2, 0.02, 0.1)
IN_THE_WAY, ASIDE = [0.45, 0.15, 0.3], [0.8, 0, 0.6]


class Cell(Rig):
    """`touched` has each body that an arm has touched since it got to the start."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.arm, self.touched = self.client(), set()
        self.arm.move_to_pose(START, speed=1)
        self.watch = self._look

    def _look(self, state):
        model, data = self.simulator.model, self.simulator.data
        if data.ncon:
            bodies = model.geom_bodyid[data.contact.geom]
            is_ours = np.isin(bodies, self.simulator.scene.arm().bodies)
            others = bodies[is_ours[:, ::-1] & ~is_ours]
            self.touched |= {model.body(each).name for each in others} - {"world"}

    def running(self, **options):
        motion = self.arm.move_linear(GOAL, wait=False, **options)
        self.arm.wait(0.2)
        return motion


@pytest.mark.parametrize("robot, speed", [("panda", 1), ("fr3", 0.4)])
def test_it_stops_before_a_new_object_and_the_next_move_goes_around(robot, speed):
    cell = Cell(robot=robot)
    motion = cell.running(speed=speed)
    assert np.abs(cell.arm.dq).max() > 0.1
    cell.client().world.add("wall", WALL, [0.45, 0.2, 0.3], fixed=True)
    with pytest.raises(ObstacleError, match="touches wall"):
        motion.wait()
    assert np.abs(cell.arm.dq).max() < 0.02 and not cell.touched
    cell.arm.move_to_pose([0.4, 0.4, 0.3], speed=1)
    assert not cell.touched


def test_another_thread_places_an_object_while_the_call_waits():
    cell, is_moving, is_placed = Cell(), Event(), Event()
    cell.arm.world.add("wall", WALL, ASIDE, fixed=True)

    def pause_once():
        if abs(cell.joints()[1][0]) > 0.2 and not is_moving.is_set():
            is_moving.set()
            assert is_placed.wait(30)

    wait_until = cell.arm._backend.wait_until
    cell.arm._backend.wait_until = lambda condition, seconds: wait_until(
        lambda: pause_once() or condition(), seconds
    )
    with ThreadPoolExecutor() as pool:
        move = pool.submit(cell.arm.move_linear, GOAL, speed=0.5)
        assert is_moving.wait(30)
        cell.arm.world.place("wall", IN_THE_WAY)
        is_placed.set()
        with pytest.raises(ObstacleError, match="wall"):
            move.result()
    assert not cell.touched


def test_what_is_beside_behind_or_to_be_touched_stops_nothing():
    cell = Cell()
    world = cell.arm.world
    world.add("gone", WALL, ASIDE, fixed=True)
    world.add("feather", Sphere(0.01, mass=0.001), [0.7, -0.5, 0.01])
    motion = cell.running(speed=0.5, touch=["gone", "feather"])
    world.remove("gone")
    world.add("beside", WALL, ASIDE, fixed=True)
    world.place("feather", [0.4, 0.2, 0.33])
    while cell.arm.pose[1, 3] < 0:
        cell.arm.wait(0.02)
    world.add("behind", WALL, START, fixed=True)
    motion.wait()
    np.testing.assert_allclose(cell.arm.pose[:3, 3], GOAL, atol=1e-3)


def test_a_loose_object_that_falls_into_the_way_stops_it():
    cell = Cell()
    cell.arm.world.add("stool", Box(0.1, 0.1, 0.2), [0.4, 0.2, 0.1], fixed=True)
    cell.arm.world.add("crate", Box(0.06, 0.06, 0.2), [0.7, -0.5, 0.1])
    motion = cell.running(speed=0.2)
    cell.arm.world.place("crate", [0.4, 0.2, 1.2])
    cell.arm.wait(0.1)
    assert not motion.done
    with pytest.raises(ObstacleError, match="crate"):
        motion.wait()
    assert not cell.touched


def test_a_failure_that_nobody_waited_for_is_raised_by_the_next_move():
    cell = Cell()
    cell.running()
    cell.arm.world.add("wall", WALL, IN_THE_WAY, fixed=True)
    with pytest.raises(ObstacleError):
        cell.arm.move_linear(START)
    cell.arm.move_linear(START)


def test_an_object_that_comes_during_the_planning_is_planned_round(monkeypatch):
    cell, through = Cell(), Planner.through

    def late(*values):
        trajectory = through(*values)
        if "wall" not in cell.simulator.scene.objects:
            cell.client().world.add("wall", WALL, [0.45, 0, 0.3], fixed=True)
        return trajectory

    monkeypatch.setattr(Planner, "through", late)
    cell.arm.move_to_pose(GOAL, speed=1)
    assert "wall" in cell.arm.world.objects
    assert not cell.touched


def test_a_move_that_has_taken_over_is_watched_in_place_of_the_last():
    cell = Cell()
    cell.running()
    motion = cell.arm.move_to_pose([0.4, -0.3, 0.6], replace=True, wait=False)
    cell.arm.world.add("wall", WALL, IN_THE_WAY, fixed=True)
    cell.arm.wait(0.2)
    assert not motion.done
    cell.arm.world.place("wall", [0.4, -0.3, 0.78])
    with pytest.raises(ObstacleError, match="wall"):
        motion.wait()
    assert not cell.touched
