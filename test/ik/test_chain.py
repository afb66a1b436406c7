import numpy as np
import pytest

from trac_ik_py import Chain, ChainError, Mimic, TracIK, TracIKError, UnknownLinkError, read_urdf
from trac_ik_py.builder import ChainBuilder


def test_fk_to_every_link_on_the_way_matches_that_links_own_chain(case):
    chain, tree = case.ik.chain, read_urdf(case.xml)
    q = case.configurations(1)[0]
    given = dict(zip(chain.joint_names, q, strict=True))
    assert chain.link_names[-1] == chain.tip_link
    for link in chain.base_link, *chain.link_names:
        part = Chain(tree, chain.base_link, link)
        expected = part.fk([given[name] for name in part.joint_names])
        assert np.allclose(chain.fk(q, link), expected, rtol=0, atol=1e-12)


def test_fk_reaches_the_links_that_q_determines_and_no_others(panda):
    q = panda.configurations(1)[0]
    hand = type(panda)(panda.xml, "panda_link0", "panda_hand_tcp")
    assert np.allclose(panda.ik.chain.fk(q, "panda_hand_tcp"), hand.true_pose(q))
    with pytest.raises(ChainError, match="depends on joint 'panda_finger_joint1'"):
        panda.ik.chain.fk(q, "panda_leftfinger")
    with pytest.raises(UnknownLinkError, match="panda_hand"):
        panda.ik.chain.fk(q, "hand")


def test_fk_follows_a_mimic_joint_off_the_chain(panda):
    left, right = (
        type(panda)(panda.xml, "panda_link0", f"panda_{side}finger") for side in ("left", "right")
    )
    q = left.configurations(1)[0]
    assert np.allclose(left.ik.chain.fk(q, "panda_rightfinger"), right.true_pose(q))


def test_a_scara_built_in_code_follows_its_textbook_formula():
    chain = (
        ChainBuilder("table")
        .revolute("shoulder", "z", xyz=(0, 0, 0.4), limits=(-2, 2))
        .revolute("elbow", (0, 0, 2), xyz=(0.3, 0, 0))
        .prismatic("quill", "-z", xyz=(0.2, 0, 0), limits=(0, 0.2))
        .revolute("wrist", "z", mimic=Mimic("elbow", -1))
        .fixed("tool", xyz=(0, 0, -0.1))
        .build()
    )
    assert chain.joint_names == ("shoulder", "elbow", "quill")
    assert chain.upper.tolist() == [2, np.inf, 0.2]
    for a, b, d in np.random.default_rng(0).uniform(chain.lower.clip(-3), (2, 3, 0.2), (20, 3)):
        tip = 0.3 * np.exp(1j * a) + 0.2 * np.exp(1j * (a + b))
        pose = chain.fk([a, b, d])
        assert np.allclose(pose[:3, 3], [tip.real, tip.imag, 0.3 - d])
        assert np.allclose(pose[:2, 0], [np.cos(a), np.sin(a)])
        assert TracIK(chain, timeout=0.1).solve(pose).success


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"axis": "up"}, "use a vector"),
        ({"xyz": (1, 2)}, "xyz of 'j'"),
        ({"limits": (1, 0)}, "above upper"),
        ({"name": "base"}, "more than once"),
    ],
)
def test_a_bad_step_is_refused(arguments, cause):
    with pytest.raises(TracIKError, match=cause):
        ChainBuilder().revolute(**{"name": "j", "axis": "z", **arguments}).build()


@pytest.mark.parametrize("limits", [(-999999, 999999), (-1e4, 1e4), (-100, 100), (0, 999999)])
def test_a_mobile_base_with_limits_that_stand_for_none(limits):
    builder = ChainBuilder().prismatic("x", "x", limits=limits).prismatic("y", "y", limits=limits)
    for number, axis in enumerate("zyyzyz"):
        builder = builder.revolute(f"j{number}", axis, xyz=(0, 0, 0.25), limits=(-2, 2))
    ik = TracIK(builder.build(), timeout=0.05)
    for q in np.random.default_rng(0).uniform([0, 0] + [-2] * 6, [8, 8] + [2] * 6, (100, 8)):
        result = ik.solve(ik.fk(q))
        assert result and np.abs(result.q[:2] - q[:2]).max() < 3


def test_a_builder_can_be_continued_in_two_ways():
    trunk = ChainBuilder().revolute("a", "z")
    left, right = trunk.revolute("b", "z"), trunk.revolute("c", "z").revolute("d", "z")
    names = [each.build().joint_names for each in (trunk, left, right, left.revolute("e", "z"))]
    assert names == [("a",), ("a", "b"), ("a", "c", "d"), ("a", "b", "e")]
