import math

import numpy as np
import pytest

from panda_core import robot
from panda_core.paths import PANDA_URDF
from trac_ik_py import ChainError, TracIK, UnknownLinkError, UrdfError, read_urdf

LIMIT = '<limit lower="-1" upper="2"/>'


def joint(name="j", kind="revolute", parent="a", child="b", inner=LIMIT):
    links = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{links}{inner}</joint>'


def urdf(*joints, links="ab"):
    parts = [f'<link name="{name}"/>' for name in links]
    return f'<robot name="r">{"".join([*parts, *joints])}</robot>'


def with_follower(mimic, limit=LIMIT):
    return urdf(joint(), joint("k", "revolute", "b", "c", f"{limit}<mimic {mimic}/>"), links="abc")


def test_the_pandas_names_and_limits():
    ik = TracIK.from_urdf(PANDA_URDF, robot.BASE_LINK, robot.PANDA.tcp_link)
    assert ik.joint_names == list(robot.ARM_JOINTS)
    assert np.array_equal([ik.lower, ik.upper], [robot.PANDA.lower, robot.PANDA.upper])
    with pytest.raises(ValueError, match="read-only"):
        ik.lower[0] = 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = tmp_path / "robot.urdf"
    path.write_text(PANDA_URDF.read_text(), encoding, newline="\r\n")
    assert read_urdf(str(path)) == read_urdf(PANDA_URDF)


def test_text_may_start_with_blank_lines():
    assert read_urdf("\n  " + PANDA_URDF.read_text()) == read_urdf(PANDA_URDF)


def test_omitted_values_take_their_defaults_and_other_tags_are_passed_over():
    control = '<ros2_control><joint name="j"/></ros2_control><gazebo><link name="x"/></gazebo>'
    ik = TracIK.from_urdf(urdf(joint(kind="prismatic", inner='<limit upper="2"/>'), control), *"ab")
    assert (ik.lower[0], ik.upper[0]) == (0, 2)
    assert ik.fk([1.5])[:3, 3].tolist() == [1.5, 0, 0]


@pytest.mark.parametrize(
    ("kind", "safety", "expected"),
    [
        ("revolute", 'soft_lower_limit="-0.5" soft_upper_limit="3"', (-0.5, 2)),
        ("revolute", 'k_velocity="1"', (-1, 2)),
        ("revolute", 'soft_lower_limit="0" soft_upper_limit="0"', (-1, 2)),
        ("continuous", 'soft_lower_limit="-0.5"', (-math.inf, math.inf)),
    ],
)
def test_soft_limits_narrow_the_range(kind, safety, expected):
    ik = TracIK.from_urdf(
        urdf(joint(kind=kind, inner=f"{LIMIT}<safety_controller {safety}/>")), *"ab"
    )
    assert (ik.lower[0], ik.upper[0]) == expected


def test_a_mimic_joint_narrows_its_drivers_limits():
    for rate, offset in np.random.default_rng(0).uniform((-9, -0.5), (-3, 0.5), (50, 2)):
        xml = with_follower(f'joint="j" multiplier="{rate}" offset="{offset}"')
        ik = TracIK.from_urdf(xml, "a", "c")
        assert ik.joint_names == ["j"]
        assert 2 - 1e-9 < rate * ik.lower[0] + offset <= 2
        assert -1 <= rate * ik.upper[0] + offset < -1 + 1e-9


BAD_FILES = [
    ("/no/such/robot.urdf", "No such file"),
    ("<robot>", "not valid XML"),
    ("<mujoco/>", "starts with <robot>"),
    ("<robot/>", "no links"),
    ('<robot xmlns:xacro="http://ros.org/wiki/xacro"><xacro:arm/></robot>', "xacro_args"),
    (urdf(joint(), " " * 2**24), "16 MB"),
    (urdf(joint(kind="ball")), "allowed: revolute"),
    (urdf(joint(inner="")), "needs a <limit>"),
    (urdf(joint(inner='<limit lower="1" upper="0"/>')), "above upper"),
    (urdf(joint(inner='<limit lower="-1,5"/>')), "joint 'j'.*-1,5.*a number"),
    (urdf(joint(inner=LIMIT + '<origin xyz="0 nan 0"/>')), "3 numbers"),
    (urdf(joint(inner=LIMIT + '<axis xyz="0 0 0"/>')), "zero length"),
    (urdf(joint(child="c")), "'c', which is missing"),
    (urdf(joint(), links="abb"), "more than once"),
    (urdf(joint(), links="abc"), "no joints connect"),
    (urdf(joint(), joint("k")), "close a loop"),
    (urdf(joint(), joint("k", parent="b", child="a")), "in a loop"),
    (with_follower('joint="x"'), "not a moving joint"),
    (with_follower('joint="k"'), "mimics itself"),
]


@pytest.mark.parametrize(("source", "cause"), BAD_FILES, ids=[cause for _, cause in BAD_FILES])
def test_a_bad_file_is_refused_with_its_cause(source, cause):
    with pytest.raises(UrdfError, match=cause):
        TracIK.from_urdf(source, "a", "c" if 'name="c"' in source else "b")


@pytest.mark.parametrize(
    ("xml", "tip", "cause"),
    [
        (urdf(joint(kind="floating")), "b", "is floating"),
        (urdf(joint(kind="planar")), "b", "is planar"),
        (urdf(joint(kind="fixed")), "b", "no joint moves"),
        (with_follower('joint="j" offset="9"'), "c", "keeps its mimic 'k' in limits"),
    ],
)
def test_a_chain_that_cannot_be_solved_is_refused(xml, tip, cause):
    with pytest.raises(ChainError, match=cause):
        TracIK.from_urdf(xml, "a", tip)


def test_an_unknown_link_is_answered_with_the_nearest_names():
    with pytest.raises(UnknownLinkError, match="nearest are panda_link8"):
        TracIK.from_urdf(PANDA_URDF, "panda_link0", "link8")


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        ("", "needs a <limit>"),
        (LIMIT + '<axis xyz="0 0 0"/>', "zero length"),
        (LIMIT + '<mimic joint="jj"/>', "nearest are j"),
    ],
)
def test_a_faulty_joint_matters_only_to_chains_that_cross_it(inner, cause):
    xml = urdf(joint(), joint("k", parent="b", child="c", inner=inner), links="abc")
    ik = TracIK.from_urdf(xml, "a", "b")
    assert ik.solve(ik.fk([1.2])).q == pytest.approx([1.2], abs=1e-5)
    with pytest.raises(UrdfError, match=cause):
        ik.chain.fk([0], "c")
    with pytest.raises(UrdfError, match=cause):
        TracIK.from_urdf(xml, "a", "c")


def test_undeclared_prefixes_and_absent_meshes_do_no_harm():
    gazebo = '<gazebo><sensor:camera name="c"><interface:x a:b="1"/></sensor:camera></gazebo>'
    mesh = '<visual><geometry><mesh filename="package://absent/a.stl"/></geometry></visual>'
    xml = urdf(joint(), gazebo).replace('<link name="b"/>', f'<link name="b">{mesh}</link>')
    assert read_urdf(xml) == read_urdf(urdf(joint()))


def test_nested_entities_are_refused():
    entities = "".join(f'<!ENTITY e{i} "{f"&e{i - 1};" * 10}">' for i in range(1, 11))
    with pytest.raises(UrdfError, match="not valid XML"):
        read_urdf(f'<!DOCTYPE robot [<!ENTITY e0 "text">{entities}]><robot name="&e10;"/>')


@pytest.mark.parametrize("lower", [0, -0.01, 0.05])
def test_a_mirrored_mimic_with_its_twins_limits_leaves_its_driver_free(lower):
    limit = f'<limit lower="{lower}" upper="0.8"/>'
    follower = joint("k", "revolute", "b", "c", f'{limit}<mimic joint="j" multiplier="-1"/>')
    ik = TracIK.from_urdf(urdf(joint(inner=limit), follower, links="abc"), "a", "c")
    assert (ik.lower[0], ik.upper[0]) == pytest.approx((lower, 0.8))


def test_a_mimic_that_pins_its_driver_is_refused():
    with pytest.raises(ChainError, match="no motion of 'j'"):
        TracIK.from_urdf(with_follower('joint="j" offset="3"'), "a", "c")


def test_a_stray_xacro_tag_matters_only_where_it_could_change_a_chain():
    stray = '<xacro:include filename="gazebo.xacro"/><xacro:property name="a" value="1"/>'
    assert TracIK.from_urdf(urdf(joint(), stray), "a", "b").joint_names == ["j"]
    for inner in '<xacro:insert_block name="origin"/>', '<origin xyz="${a} 0 0"/>':
        with pytest.raises(UrdfError, match="if you trust them"):
            TracIK.from_urdf(urdf(joint(inner=LIMIT + inner), stray), "a", "b")
