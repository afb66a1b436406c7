"""A move that meets what it did not expect stops, lets go, and says so."""

import math
import pickle
from functools import partial

import numpy as np
import pytest

from panda_control import (
    Box,
    CollisionError,
    Panda,
    ParameterError,
    PlanningError,
    Sphere,
    pose_at,
    wire,
)
from panda_control.errors import require_success
from panda_control.outcomes import Collision, Outcome, Ticket
from panda_core.robot import READY

CUBE, ABOVE = (0.5, -0.15, 0.22), (0.5, -0.15, 0.3)


def above_the_cube(witnessed, holds):
    arm, witness = witnessed()
    arm.move_to_pose(pose_at(*ABOVE), speed=1)
    if holds:
        arm.move_linear(CUBE)
        arm.grasp()
        arm.move_linear(ABOVE)
        witness.held = "cube"
    else:
        arm.grasp(allow_empty=True)
    return arm, witness


@pytest.mark.parametrize("speed", [0.05, 0.3, 1])
@pytest.mark.parametrize(("holds", "goal", "touch"), [(False, 0.215, 0.2488), (True, 0.211, 0.22)])
def test_a_crash_raises_and_the_pressing_ends(witnessed, holds, goal, touch, speed):
    arm, witness = above_the_cube(witnessed, holds)
    with pytest.raises(CollisionError, match="collision_force") as raised:
        arm.move_linear([*CUBE[:2], goal], speed=speed, touch=["table", "cube"])
    assert raised.value.force[2] > 15 and not raised.value.needs_recovery
    np.testing.assert_allclose(raised.value.position, [*CUBE[:2], touch], atol=0.005)
    forces = np.linalg.norm(witness.take(), axis=1)
    arm.wait(1)
    forces = np.r_[forces, np.linalg.norm(witness.take(), axis=1)]
    assert forces[np.argmax(forces > 5) + 1000 :].max() < 5
    arm.move_linear(ABOVE)
    assert not holds or arm.world.pose("cube")[2, 3] > 0.29


def test_the_threshold_is_the_moves_then_the_clients_then_the_controllers(witnessed):
    arm, _ = above_the_cube(witnessed, holds=False)

    def force_met(**options):
        arm.move_linear([*CUBE[:2], 0.252])
        with pytest.raises(CollisionError) as raised:
            arm.move_linear([*CUBE[:2], 0.225], speed=0.02, touch="cube", **options)
        return np.linalg.norm(raised.value.force)

    assert 20 < force_met() < 25
    arm.set_gains(collision_force=12)
    assert 12 < force_met() < 19
    arm.collision_force = 27
    assert 27 < force_met() < 32
    assert 4 < force_met(collision_force=4) < 12
    for none in 0, math.inf:
        arm.move_linear([*CUBE[:2], 0.252])
        arm.move_linear([*CUBE[:2], 0.229], collision_force=none, touch="cube")
        assert arm.wrench[2] > 32


def test_a_blow_on_the_elbow_counts(witnessed):
    arm, _ = witnessed("panda.xml")
    motion = arm.move_to_joints(READY + np.eye(7)[0], speed=0.1, wait=False)
    arm.wait(0.5)
    arm.simulator.data.body("link4").xfrc_applied[1] = 60
    arm.wait(0.1)
    arm.simulator.data.xfrc_applied[:] = 0
    with pytest.raises(CollisionError):
        motion.wait()
    assert arm.q[0] < 0.2


def test_pushing_something_light_needs_leave_and_is_no_collision(witnessed):
    arm, _ = witnessed()
    arm.grasp(allow_empty=True)
    arm.move_to_pose(pose_at(0.5, -0.21, 0.3), speed=1)
    arm.move_linear([0.5, -0.21, 0.22])
    for shove in arm.move_linear, partial(arm.move_arc, [0.505, -0.15, 0.22]):
        with pytest.raises(PlanningError, match=r"cube.*`touch`"):
            shove([0.5, -0.1, 0.22])
    assert arm.world.pose("cube")[1, 3] == pytest.approx(CUBE[1], abs=1e-4)
    arm.move_linear([0.5, -0.1, 0.22], speed=0.1, touch=["cube"])
    assert arm.world.pose("cube")[1, 3] > -0.08


@pytest.mark.parametrize("told", ["nobody", "the client", "the controller"])
def test_a_heavy_load_counts_only_if_it_is_not_declared(joints, told):
    mass = 2.8 * (told == "the client")
    arm = Panda.simulated("pick_and_place.xml", joints=joints, payload_mass=mass)
    arm.world.add("ball", Sphere(0.02, mass=2.8), [0.45, 0.1, 0.22])
    arm.move_to_pose(pose_at(0.45, 0.1, 0.3), speed=1)
    arm.move_linear([0.45, 0.1, 0.22])
    arm.grasp(70)
    if told == "the controller":
        arm.set_payload(2.8)
    if told == "nobody":
        with pytest.raises(CollisionError):
            arm.move_linear([0.45, 0.1, 0.35])
    else:
        arm.move_linear([0.45, 0.1, 0.35])
        assert arm.world.pose("ball")[2, 3] > 0.32


def test_a_grasp_during_a_move_is_no_collision(witnessed):
    arm, _ = witnessed()
    arm.move_to_pose(pose_at(*ABOVE), speed=1)
    arm.move_linear([0.5, -0.148, 0.22])
    motion = arm.move_linear([0.5, -0.148, 0.225], speed=0.01, wait=False)
    assert arm.grasp(70) == pytest.approx(0.04, abs=1e-3) and not motion.done
    motion.wait()


def test_a_twist_ends_at_a_wall_and_may_leave_it(witnessed):
    arm, witness = witnessed("scene.xml")
    arm.world.add("shelf", Box(0.2, 0.2, 0.02), [0.35, 0, 0.43], fixed=True)
    down, collisions = np.array([0, 0, -0.1, 0, 0, 0]), 0
    for _ in range(100):
        try:
            arm.set_twist(down)
        except CollisionError as collision:
            collisions += collision.force[2] > 15
        arm.wait(0.02)
    assert collisions > 1 and np.abs(witness.take()[-1000:]).max() < 5
    with pytest.raises(CollisionError):
        arm.set_twist(down), arm.set_twist(down)
    for _ in range(25):
        arm.set_twist(-down)
        arm.wait(0.02)
    assert arm.pose[2, 3] > 0.48


def test_a_collision_survives_the_wire_and_a_pickle():
    for values in np.random.default_rng(0).normal(0, 30, (20, 6)):
        sent = Outcome.of(Collision(33.0, values[:3], values[3:]))._replace(needs_recovery=True)
        ((_, ticket),) = wire.read_tickets(wire.write_tickets({("a", 1): Ticket(sent)}))
        with pytest.raises(CollisionError) as raised:
            require_success(ticket.outcome._replace(reason="in any words"))
        error = pickle.loads(pickle.dumps(raised.value))
        assert (np.r_[error.force, error.position] == values).all() and error.needs_recovery
        assert str(error) == str(raised.value)


@pytest.mark.parametrize("force", [-1, "20", math.nan, 1e4])
def test_a_bad_threshold_is_refused(force):
    with pytest.raises(ParameterError, match="collision_force"):
        Panda.simulated(collision_force=force)
