"""Any gripper with one actuator: what is found out about it, and how it grips."""

import re

import mujoco
import numpy as np
import pytest

from panda_control import (
    Box,
    ExecutionError,
    GraspError,
    ModelError,
    Panda,
    ParameterError,
    pose_at,
)
from panda_core.paths import PANDA_MJCF, SHARE_DIR
from panda_core.scene import Scene

PALM = '<geom type="box" size="0.03 0.06 0.025" pos="0 0 0.025" mass="0.5"/>'
JAW = '<geom type="box" size="0.01 0.005 0.025" pos="0 0.005 0.025" mass="0.01"/>'
PINCER = (
    '<geom type="capsule" size="0.004" fromto="0 0 0 0 0 0.07" mass="0.01"/>'
    '<geom type="box" size="0.008 0.003 0.005" pos="0 -0.005 0.075" mass="0.002"/>'
)
FOUR_BAR = """
<body name="{0}_crank" pos="0 0.035 0.05"><joint name="{0}" axis="1 0 0" range="0 47"/>
  <geom type="capsule" size="0.003" fromto="0 0 0 0 0.035 0.04" mass="0.01"/>
  <body name="{0}_tip" pos="0 0.035 0.04"><joint axis="1 0 0"/>
    <geom type="box" size="0.01 0.004 0.02" pos="0 -0.026 0.025" mass="0.01"/></body></body>
<body name="{0}_rocker" pos="0 0.015 0.05"><joint axis="1 0 0" stiffness="0.02" springref="90"/>
  <geom type="capsule" size="0.003" fromto="0 0 0 0 0.035 0.04" mass="0.01" contype="0"
        conaffinity="0"/></body>"""


def mirrored(finger):
    return f'{finger.format("a")}<frame euler="0 0 180">{finger.format("b")}</frame>'


def mjcf(bodies, actuators, equalities='<joint joint1="a" joint2="b"/>'):
    return (
        f"<mujoco><worldbody><body>{PALM}{bodies}</body></worldbody>"
        f"<equality>{equalities}</equality><actuator>{actuators}</actuator></mujoco>"
    )


SLIDE = f"""<body pos="0 0 0.06">
  <joint name="{{}}" type="slide" axis="0 1 0" range="0 0.03"/>{JAW}</body>"""
HINGE = f"""<body pos="0 0.02 0.055">
  <joint name="{{}}" axis="1 0 0" range="-20 15" frictionloss="1"/>{PINCER}</body>"""
LOOPS = "".join(
    f'<connect body1="{s}_rocker" body2="{s}_tip" anchor="0 0.035 0.04"/>' for s in "ab"
)
# Each with its widest gap, by geometry, and the force that its actuator gives a finger.
GRIPPERS = {
    "slides": (
        mjcf(mirrored(SLIDE), '<position joint="a" kp="500" forcerange="-90 90"/>'),
        0.06,
        45,
    ),
    "sprung": (
        mjcf(
            mirrored(SLIDE).replace('name="a"', 'name="a" stiffness="1500" springref="0.04"'),
            '<motor joint="a" ctrlrange="-130 0"/>',
        ),
        0.06,
        65,
    ),
    "one_jaw": (
        mjcf(
            f"{SLIDE.format('a').replace('0.03', '0.06')}"
            f'<frame pos="0 0 0.06" euler="0 0 180">{JAW}</frame>',
            '<motor joint="a" gear="-50" ctrlrange="-1 1"/>',
            "",
        ),
        0.06,
        50,
    ),
    "pincers": (mjcf(mirrored(HINGE), '<motor joint="a" ctrlrange="-8 8"/>'), 0.08, 50),
    "four_bars": (
        mjcf(
            mirrored(FOUR_BAR),
            '<general joint="a" ctrlrange="0 255" gainprm="0.3" biastype="affine" '
            'biasprm="0 -100 -10" forcerange="-6 6"/>',
            f'<joint joint1="a" joint2="b"/>{LOOPS}',
        ),
        0.08,
        58,
    ),
}
ALL = ["hand", "robotiq_2f85", *GRIPPERS]


@pytest.fixture
def tool(request, tmp_path):
    if request.param not in GRIPPERS:
        return request.param
    (path := tmp_path / f"{request.param}.xml").write_text(GRIPPERS[request.param][0])
    return path


def with_block(tool, thickness, mass=0.02):
    """It floats between the open fingers."""
    arm = Panda.simulated("panda.xml", tool=tool)
    pose = arm.pose
    if str(tool).endswith("one_jaw.xml"):  # Its TCP is on the fixed jaw.
        pose[:3, 3] += pose[:3, 1] * (thickness / 2 + 0.002)
    arm.world.add("block", Box(0.03, thickness, 0.012, mass=mass), pose)
    arm.simulator.data.body("block").xfrc_applied[2] = mass * 9.81
    return arm


def pressure_on(arm, name):
    """The sum of the contacts' normal forces."""
    model, data, force, total = arm.simulator.model, arm.simulator.data, np.zeros(6), 0
    for index, contact in enumerate(data.contact):
        if model.body(name).id in model.geom_bodyid[contact.geom]:
            mujoco.mj_contactForce(model, data, index, force)
            total += force[0]
    return total


@pytest.mark.parametrize("tool", GRIPPERS, indirect=True)
def test_its_gap_and_its_force_are_found_and_travel_with_the_scene(tool):
    scene, (_, widest, force) = Scene(tool=tool), GRIPPERS[tool.stem]
    for gripper in scene.arm().gripper, Scene.described(scene.description()).arm().gripper:
        assert gripper.widest == pytest.approx(widest, abs=0.002) and gripper.narrowest < 0.0002
        assert gripper.force == pytest.approx(force, rel=0.1) and len(gripper.pads) == 2
        gaps = np.linspace(gripper.narrowest, gripper.widest, 7)
        postures = np.array([gripper.posture(gap) for gap in gaps])
        np.testing.assert_allclose(gripper.gap(postures), gaps, atol=3e-5)


def test_the_manuals_gripper_is_what_the_manual_says(tmp_path):
    page = (SHARE_DIR / "docs/grippers.md").read_text()
    (path := tmp_path / "jaws.xml").write_text(re.search(r"(?s)```xml\n(.*?)```", page)[1])
    with with_block(path, 0.02) as arm:
        assert f"{arm.gripper.widest:.3f} m and {arm.gripper.force:.0f} N" in page
        assert f"`{arm.gripper.joints[0]}`" in page and arm.grasp() == pytest.approx(0.02, abs=1e-4)


def test_the_robotiq_has_the_figures_of_its_data_sheet():
    scene = Scene("panda.xml", tool=" Robotiq_2F85")
    gripper, mass = scene.arm().gripper, scene.model.body("tool_palm").subtreemass[0]
    assert (round(gripper.widest, 3), gripper.force, round(mass, 2)) == (0.085, 235, 0.9)


@pytest.mark.parametrize("tool", ALL, indirect=True)
def test_open_goes_to_a_gap_from_either_side_and_an_empty_grasp_is_noticed(tool):
    with Panda.simulated("panda.xml", tool=tool) as arm:
        assert arm.width == pytest.approx(arm.gripper.widest, abs=1e-4)
        for width in 0.03, 0.05, 0.0, 0.01, 0.01:
            arm.open(width)
            assert arm.width == pytest.approx(width, abs=5e-4)
        with pytest.raises(GraspError, match="nothing"):
            arm.grasp()
        arm.open()
        assert arm.width == pytest.approx(arm.gripper.widest, abs=5e-4)
        for call in lambda: arm.open(0.1), lambda: arm.grasp(force=300):
            with pytest.raises(ParameterError, match=r"from \d to"):
                call()


@pytest.mark.parametrize("tool", ALL, indirect=True)
def test_a_grasp_tells_the_width_and_presses_with_its_force(tool):
    with with_block(tool, 0.03) as arm:
        assert arm.grasp(force=25) == pytest.approx(0.03, abs=0.002)
        arm.wait(0.1)
        assert pressure_on(arm, "block") == pytest.approx(2 * 25, rel=0.12)
        with pytest.raises(ExecutionError, match=r"holds something 0\.03"):
            arm.open(0.02)
        assert pressure_on(arm, "block") > 40
        arm.open(0.045)
        assert not pressure_on(arm, "block")


@pytest.mark.parametrize("tool", ["hand", "robotiq_2f85"], indirect=True)
@pytest.mark.parametrize("width", [0.01, 0.028])
def test_open_does_not_squeeze_what_is_in_its_way(tool, width):
    with with_block(tool, 0.03) as arm:
        with pytest.raises(ExecutionError, match="keeps the fingers from closing"):
            arm.open(width)
        arm.wait(0.1)
        assert pressure_on(arm, "block") < 2


@pytest.mark.parametrize("tool", ["hand", "robotiq_2f85", "slides"], indirect=True)
@pytest.mark.parametrize("force", [10, None])
def test_a_card_of_a_third_of_a_millimetre_is_held(tool, force):
    with with_block(tool, 0.0003, mass=0.0015) as arm:
        assert arm.grasp(force or arm.gripper.force) == pytest.approx(0.0003, abs=1.5e-4)


@pytest.mark.parametrize("tool", ["robotiq_2f85", "slides", "four_bars"], indirect=True)
def test_the_readmes_task_succeeds(tool):
    with Panda.simulated("pick_and_place.xml", tool=tool, speed=1) as arm:
        arm.move_to_pose(pose_at(0.5, -0.15, 0.32))
        arm.move_linear(pose_at(0.5, -0.15, 0.22))
        arm.grasp(force=40, width=0.04)
        arm.move_through(
            [pose_at(0.5, y, z) for y, z in ((-0.15, 0.32), (0.2, 0.32), (0.2, 0.221))]
        )
        arm.open()
        np.testing.assert_allclose(arm.world.pose("cube")[:3, 3], (0.5, 0.2, 0.22), atol=0.003)


def test_a_width_that_the_fingers_cannot_reach_is_refused_and_a_cup_ignores_any(tmp_path):
    (path := tmp_path / "wide.xml").write_text(GRIPPERS["slides"][0].replace("0 0.03", "0.01 0.03"))
    with pytest.raises(ParameterError, match=r"from 0\.018 to 0\.06"):
        Panda.simulated(tool=path).open(0.01)
    with Panda.simulated(tool="suction") as arm:
        arm.grasp(force=100, width=0.04, allow_empty=True)
        arm.open(0.002)
        assert arm.width == pytest.approx(0.01, abs=5e-4)


def test_two_arms_each_get_a_gripper_of_their_own():
    with Panda.simulated("two_arms.xml", arm="left", tool="robotiq_2f85", robot="fr3") as left:
        right = left.world.arm("right")
        right.open(0.02)
        assert (left.width, right.width) == pytest.approx((0.085, 0.02), abs=5e-4)
        assert not set(left.gripper.joints) & set(right.gripper.joints)


def in_a_scene(tmp_path, tool):
    spec = mujoco.MjSpec.from_file(str(PANDA_MJCF))
    spec.delete(spec.key("ready"))
    spec.delete(spec.body("hand"))
    (child := mujoco.MjSpec.from_string(tool)).option = spec.option
    spec.attach(child, prefix="own/", frame=spec.body("link7").add_frame(pos=(0, 0, 0.107)))
    (path := tmp_path / "cell.xml").write_text(spec.to_xml())
    return path


def test_a_gripper_may_be_part_of_the_scene_and_another_tool_may_replace_it(tmp_path):
    path = in_a_scene(tmp_path, GRIPPERS["slides"][0])
    for tool, widest in ("", 0.06), ("hand", 0.08), ("robotiq_2f85", 0.085):
        with Panda.simulated(path, tool=tool) as arm:
            arm.open(0.02)
            assert (arm.gripper.widest, arm.width) == pytest.approx((widest, 0.02), abs=5e-4)


DRILL = mjcf(
    '<body pos="0 0 0.08"><joint name="a"/><geom type="cylinder" size="0.004 0.03"/></body>',
    '<motor joint="a" ctrlrange="-1 1"/>',
    "",
)


def test_a_scene_whose_tool_is_no_gripper_still_opens(tmp_path):
    with Panda.simulated(in_a_scene(tmp_path, DRILL)) as arm:
        arm.move_to_joints(arm.q + 0.05, speed=1)
        assert arm.gripper is None and arm.simulator.model.nu == 8


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (mjcf(mirrored(SLIDE), '<motor joint="a"/><motor joint="b"/>'), "has 2 actuators"),
        (mjcf(mirrored(SLIDE).replace(' range="0 0.03"', ""), '<motor joint="a"/>'), "a range"),
        (mjcf(SLIDE.format("a"), '<motor joint="a"/>', ""), "no second finger"),
        (
            mjcf(
                f'<body name="c" euler="0 45 0">{JAW}</body>',
                '<adhesion body="c" ctrlrange="0 1" gain="9"/>',
                "",
            ),
            "at an angle",
        ),
        (DRILL, "is no gripper"),
    ],
)
def test_what_is_no_gripper_is_refused_with_the_cause(tmp_path, text, cause):
    (path := tmp_path / "tool.xml").write_text(text)
    with pytest.raises(ModelError, match=cause):
        Scene(tool=path)
