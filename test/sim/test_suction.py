"""A suction cup seals where its lip lies on a surface, and bears what its vacuum does."""

import math

import mujoco
import numpy as np
import pytest

from panda_control import Box, GraspError, Panda, pose_at
from panda_core.errors import ModelError
from panda_core.model import start_of
from panda_core.paths import SCENE_MJCF
from panda_core.scene import Scene
from panda_core.spatial import pose_from
from panda_tools.demo import placing
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.measurements import Measurements
from sim_com_node.world import BodyState, SimulatedWorld

HOLDING_FORCE, RADIUS = 30, 0.0125
OFF, SEALED, LEAKING = 0.01, 0.005, 0.0  # What the gauge shows.
LIP = np.array([0.306891, 0, 0.470282])  # In the ready pose.
PLATE = '<geom type="box" size="0.04 0.04 0.005" pos="0 0 -0.005" mass="0.2"/>'
OWN_CUP = """<default><joint damping="50" frictionloss="9" stiffness="900" axis="1 0 0"/></default>
  <worldbody><body name="pad" pos="0.02 0 0.1">
    <geom type="cylinder" size="0.005 0.04" pos="0 0 -0.05"/>
    <geom type="cylinder" size="0.02 0.01" margin="0.001" gap="0.001"/>{}
  </body></worldbody>
  <actuator><adhesion body="pad" ctrlrange="0 2" gain="{}"/></actuator>"""


@pytest.fixture(scope="module")
def under_cup(write_model):
    """Gives a simulator with a weightless part, whose origin is at the lip."""

    def make(shapes=PLATE, tool="suction", more=""):
        path = write_model(
            f"""<include file="{SCENE_MJCF}"/>{more}<worldbody>
            <body name="spare" pos="1 1 0.02"><freejoint/><geom size="0.02"/></body>
            <body name="part" pos="{" ".join(map(str, LIP))}" gravcomp="1"><freejoint/>{shapes}
            </body></worldbody>"""
        )
        return Simulator(SimulatorSettings(path, tool=str(tool), command_timeout=0.01))

    return make


@pytest.fixture(scope="module")
def shared(under_cup):
    return under_cup()


@pytest.fixture
def simulator(shared):
    SimulatedWorld(shared).restore_objects()
    shared.reset()
    return shared


def switch(simulator, on, periods=80, arm=""):
    """With the brakes closed. It gives the gauge."""
    for _ in range(periods):
        simulator.command([0] * 7 + [-60 if on else 60], braked=True, arm=arm)
        simulator.step()
    return gauge(simulator, arm)


def gauge(simulator, arm=""):
    own = simulator.scene.arm(arm)
    return round(float(own.gripper.gap(simulator.state.qpos[own.qpos[7:]])), 3)


def put(simulator, offset=(0, 0, 0), degrees=0):
    half = math.radians(degrees) / 2
    turn = np.array([math.cos(half), 0.6 * math.sin(half), 0.8 * math.sin(half), 0])
    SimulatedWorld(simulator).set_state("part", BodyState(LIP + offset, turn))


def lasts_under(simulator, load):
    """The force and moment on the part rise slowly."""
    for share in np.linspace(0, 1, 50):
        simulator.data.body("part").xfrc_applied[:] = share * np.array(load)
        simulator.step(4)
    simulator.step(60)
    return gauge(simulator) == SEALED


def sealed_name(simulator):
    """As a planner finds it, which has only the published scene and the positions."""
    scene = Scene.described(simulator.scene.description())
    data = mujoco.MjData(scene.model)
    data.qpos[:] = simulator.state.qpos
    mujoco.mj_kinematics(scene.model, data)
    body = scene.arm().gripper.sealed(scene.model, data)
    return scene.model.body(body).name if body else ""


def test_its_tcp_is_at_the_lip_with_the_axes_of_the_hand():
    hand, cup = (Scene(tool=tool) for tool in ("hand", "suction"))
    own, usual = (start_of(scene.model).site(scene.arm().tcp) for scene in (cup, hand))
    np.testing.assert_allclose(own.xmat, usual.xmat, atol=1e-9)
    np.testing.assert_allclose(own.xpos, LIP, atol=1e-5)
    np.testing.assert_allclose(
        start_of(cup.model).geom("tool_lip").xpos - (0, 0, 0.0015), LIP, atol=1e-5
    )


@pytest.mark.parametrize(
    ("offset", "degrees", "seals"),
    [
        ((0, 0, 0.002), 0, True),
        ((0, 0, -0.0019), 0, True),
        ((0, 0, -0.0021), 0, False),
        ((0, 0, 0), 14.5, True),
        ((0, 0, -0.0019), 14.5, True),
        ((0, 0, -0.001), 15.5, False),
        ((0.04 - RADIUS - 0.0005, 0, 0), 0, True),
        ((0.04 - RADIUS + 0.0005, 0, 0), 0, False),
    ],
)
def test_it_seals_only_near_a_surface_square_to_it_and_away_from_edges(
    simulator, offset, degrees, seals
):
    put(simulator, offset, degrees)
    assert switch(simulator, True) == (SEALED if seals else LEAKING)
    assert sealed_name(simulator) == "part" * seals
    assert switch(simulator, False) == OFF and not sealed_name(simulator)


MESH = """<asset><mesh name="slab" scale="0.03 0.03 0.01"
  vertex="1 1 0  1 -1 0  -1 1 0  -1 -1 0  0 0 -1"/></asset>"""
HALF = '<geom type="box" size="0.02 0.04 0.005" pos="{} 0 {}"/>'


@pytest.mark.parametrize(
    ("shapes", "seals"),
    [
        ('<geom size="0.04" pos="0 0 -0.04"/>', True),
        ('<geom type="cylinder" size="0.033 0.05" pos="0 0 -0.033" zaxis="1 0 0"/>', True),
        ('<geom type="mesh" mesh="slab" group="3" rgba="0 0 0 0"/>', True),
        (HALF.format(0.02, -0.005) + HALF.format(-0.02, -0.005), True),
        (HALF.format(0.02, -0.005) + HALF.format(-0.02, -0.009), False),
        (HALF.format(0.02, -0.005) + f"<body>{HALF.format(-0.02, -0.005)}</body>", False),
        ('<geom type="box" size="0.03 0.03 0.03" pos="0 0 -0.0424" zaxis="0 1 1"/>', False),
        (PLATE.replace("/>", ' contype="0" conaffinity="0"/>'), False),
    ],
    ids=["ball", "can", "unseen mesh", "two geoms", "step", "two bodies", "ridge", "only drawn"],
)
def test_shapes(under_cup, shapes, seals):
    assert switch(under_cup(shapes, more=MESH), True) == (SEALED if seals else LEAKING)


@pytest.mark.parametrize("share", [0.95, 1.05])
@pytest.mark.parametrize(
    "most",
    [
        (0, 0, -1, 0, 0, 0),
        (0, 0, 0, RADIUS, 0, 0),
        (0, 0, 0, 0, 0, RADIUS),
        (0, 0, -0.5, 0, RADIUS / 2, 0),
        (0, 1, 0, 0, 0, 0),
    ],
    ids=["pull", "peel", "twist", "pull and peel", "shear"],
)
def test_it_lets_go_above_its_holding_force(simulator, most, share):
    SimulatedWorld(simulator).set_state("part", BodyState(LIP, np.array([0.6, 0, 0, 0.8])))
    switch(simulator, True)
    assert lasts_under(simulator, share * HOLDING_FORCE * np.array(most)) == (share < 1)
    assert gauge(simulator) == (SEALED if share < 1 else LEAKING)


def test_the_arm_feels_the_load_and_a_push_does_not_break_the_seal(simulator):
    switch(simulator, True)
    assert lasts_under(simulator, (0, 0, 100, 0, 0, 0))
    load = 0, 0, -20, 0.1, 0, 0
    assert lasts_under(simulator, load)
    wrench = Measurements(simulator).external_wrench()
    np.testing.assert_allclose(wrench, load, atol=0.01)


@pytest.mark.parametrize("mass", [0.002, 2])
def test_the_rubber_gives_alike_whatever_it_holds(under_cup, mass):
    simulator = under_cup(PLATE.replace('"0.2"', f'"{mass}"'))
    switch(simulator, True)
    assert lasts_under(simulator, (0, 0, -HOLDING_FORCE / 4, HOLDING_FORCE * RADIUS / 2, 0, 0))
    simulator.step(300)
    part = SimulatedWorld(simulator).state_of("part")
    assert LIP[2] - part.position[2] == pytest.approx(0.0005 / 4, rel=0.25)
    assert 2 * part.quaternion[1] == pytest.approx(0.02 / 2, rel=0.1)


def test_an_arm_that_still_creeps_seals_on_a_table_and_tears_itself_off():
    with Panda.simulated("pick_and_place.xml", tool="suction", joints="identified") as arm:
        arm.move_to_pose(pose_at(0.5, 0, 0.2))
        assert arm.grasp() == pytest.approx(SEALED, abs=1e-4)
        arm.move_linear(pose_at(0.5, 0, 0.23))
        assert arm.width < 1e-4


def test_what_was_sealed_under_pressure_is_held_as_well_as_any(simulator):
    put(simulator, (0, 0, 0.003))
    simulator.data.body("part").xfrc_applied[2] = 80
    simulator.step(200)
    assert switch(simulator, True) == SEALED
    assert lasts_under(simulator, (0, 0, -0.95 * HOLDING_FORCE, 0, 0, 0))


def test_a_torn_seal_forms_again_only_after_the_lip_has_left(simulator):
    switch(simulator, True)
    simulator.data.body("part").xfrc_applied[5] = 1
    simulator.step(10)
    simulator.data.xfrc_applied[:] = 0
    put(simulator)
    assert switch(simulator, True) == LEAKING
    put(simulator, (0, 0, -0.02))
    simulator.step()
    put(simulator)
    assert switch(simulator, True, 5) == SEALED


def test_it_holds_while_commands_are_silent_and_objects_come_and_go(simulator):
    world, place = SimulatedWorld(simulator), pose_from((1, -1, 0.1))
    switch(simulator, True)
    simulator.step(20)
    ball = '<mujoco><worldbody><body><freejoint/><geom size="0.02"/></body></worldbody></mujoco>'
    for change in (
        lambda: world.change(world.scene.without("spare")),  # The part gets another index.
        lambda: world.change(world.scene.with_object("ball", ball, place), "ball"),
        lambda: world.set_state("ball", BodyState(place[:3, 3], np.array([1.0, 0, 0, 0]))),
    ):
        simulator.data.body("part").xfrc_applied[2] = -20
        change()
        simulator.step(300)
        assert gauge(simulator) == SEALED and sealed_name(simulator) == "part"
        np.testing.assert_allclose(world.state_of("part").position, LIP, atol=0.001)


@pytest.mark.parametrize("way", ["placed", "removed", "reset"])
def test_an_object_that_is_taken_away_is_lost_without_a_jolt(simulator, way):
    switch(simulator, True)
    simulator.step(20)
    world, q = SimulatedWorld(simulator), simulator.state.qpos[:7]
    if way == "removed":
        world.change(world.scene.without("part"))
    else:
        simulator.reset() if way == "reset" else None
        put(simulator, (0, 0, -0.1))
    simulator.step(100)
    assert gauge(simulator) == (OFF if way == "reset" else LEAKING)
    np.testing.assert_allclose(simulator.state.qpos[:7], q, atol=1e-4)
    if way != "removed":
        np.testing.assert_allclose(world.state_of("part").position, LIP - (0, 0, 0.1), atol=1e-6)


def test_a_vacuum_that_was_not_yet_on_stays_off_when_commands_stop(simulator):
    simulator.command([0] * 7 + [-5], braked=True)
    simulator.step(1000)
    assert gauge(simulator) > 0.008 and not sealed_name(simulator)


def test_the_states_do_not_depend_on_how_the_steps_are_divided(simulator):
    def run(periods):
        simulator.reset()
        simulator.command_timeout = 0
        simulator.command([0] * 7 + [-60], braked=True)
        simulator.data.body("part").xfrc_applied[2] = -0.01
        return [simulator.step(periods) for _ in range(300 // periods)][-1].qpos.tolist()

    assert run(1) == run(300) and gauge(simulator) == SEALED
    simulator.command_timeout = 0.01


def test_two_arms_each_have_their_own_seal():
    simulator = Simulator(SimulatorSettings("two_arms.xml", tool="suction"))
    world, (first, second) = SimulatedWorld(simulator), simulator.scene.arms
    lip = start_of(simulator.model).site_xpos[second.tcp]
    plate = f"<mujoco><worldbody><body>{PLATE}</body></worldbody></mujoco>"
    world.change(world.scene.with_object("plate", plate, pose_from(lip)), "plate")
    assert switch(simulator, True, arm=first.name) == LEAKING
    assert switch(simulator, True, arm=second.name) == SEALED
    assert switch(simulator, False, arm=first.name) == OFF
    assert gauge(simulator, second.name) == SEALED


def test_a_cup_of_ones_own_has_the_size_and_the_force_of_its_file(under_cup, write_model):
    simulator = under_cup(tool=write_model(OWN_CUP.format("", 25)))
    arm = simulator.scene.arm()
    assert arm.gripper.cup.radius == pytest.approx(0.02)
    lip = start_of(simulator.model).site_xpos[arm.tcp]
    assert (math.dist(lip[:2], LIP[:2]), lip[2]) == pytest.approx((0.02, LIP[2] + 0.01), abs=1e-5)
    put(simulator, lip - LIP - (0, 0, 0.0015))
    assert switch(simulator, True) == SEALED
    assert lasts_under(simulator, (0, 0, -48, 0, 0, 0))
    assert not lasts_under(simulator, (0, 0, -52, 0, 0, 0))


@pytest.mark.parametrize(
    ("joint", "gain", "cause"),
    [('<joint type="slide"/>', 25, "fixed to the flange"), ("", 0, "gain above zero")],
)
def test_a_faulty_cup_is_refused(write_model, joint, gain, cause):
    with pytest.raises(ModelError, match=cause):
        Scene(tool=write_model(OWN_CUP.format(joint, gain)))


def test_the_client_switches_it_and_sees_what_it_holds():
    above, on_top = pose_at(0.5, -0.15, 0.3), pose_at(0.5, -0.15, 0.24)
    with Panda.simulated("pick_and_place.xml", tool="suction") as arm:
        arm.move_to_pose(above)
        with pytest.raises(GraspError):
            arm.grasp(force=40)
        arm.move_linear(on_top)  # With the vacuum on.
        assert arm.width == pytest.approx(SEALED, abs=1e-4) and abs(arm.wrench[2]) < 1
        arm.open()
        assert arm.grasp() == pytest.approx(SEALED, abs=1e-4)
        arm.move_linear(above)
        assert arm.wrench[2] == pytest.approx(-0.1 * 9.81, abs=0.05)
        assert arm.world.pose("cube")[2, 3] == pytest.approx(0.28, abs=0.001)
        arm.world.remove("cube")
        arm.world.add("brick", Box(0.05, 0.05, 0.04, mass=3.5), pose_at(0.5, -0.15, 0.22))
        arm.move_linear(on_top)
        assert arm.width == pytest.approx(SEALED, abs=1e-4)
        arm.move_linear(above)
        assert arm.width < 1e-4
        assert arm.world.pose("brick")[2, 3] == pytest.approx(0.22, abs=0.001)


def test_pick_and_place_needs_only_another_height():
    with Panda.simulated(placing.SCENE, tool="suction") as arm:
        for seed in range(2):
            arm.world.place(placing.CUBE, cube := placing.cube_for(seed))
            for (x, y, z), work in (cube[:3, 3], arm.grasp), (placing.MARK, arm.open):
                arm.move_to_pose(pose_at(x, y, z + 0.1))
                arm.move_linear(pose_at(x, y, z + 0.02))
                work()
                arm.move_linear(pose_at(x, y, z + 0.1))
            assert placing.miss(arm.world.pose(placing.CUBE)[:3, 3]) < placing.TOLERANCE
