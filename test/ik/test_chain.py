import numpy as np
import pytest

from trac_ik_py import Chain, ChainError, UnknownLinkError, read_urdf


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
