"""The collision check on robots that are no Pandas, judged by MuJoCo and by geometry."""

import itertools

import mujoco
import numpy as np
import pytest

from panda_core.collision.checker import Checker
from panda_core.model import start_of

KINDS = "sphere", "capsule", "box", "cylinder", "ellipsoid", "mesh"
ROCK = " ".join(map(str, np.random.default_rng(0).normal(0, 0.03, 60)))


def words(values):
    return " ".join(map(str, values))


def geom(random, kind, reach):
    shape = 'mesh="rock"' if kind == "mesh" else f'size="{words(random.uniform(0.01, 0.06, 3))}"'
    place = words(random.uniform(-reach, reach, 3))
    return f'<geom type="{kind}" {shape} pos="{place}" quat="{words(random.normal(size=4))}"/>'


def checked(world, assets=""):
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><asset><mesh name="rock" vertex="{ROCK}"/>{assets}</asset>'
        f"<worldbody>{world}</worldbody></mujoco>"
    )
    checker, data = Checker(model, np.arange(model.njnt)), start_of(model)
    checker.take(data, np.ones(model.ngeom, bool))
    return checker, model, data


def random_robot(random, kinds=("hinge",), place=(0, 0, 0)):
    """Two branches of three joints on a trunk of two, among shapes and above a tilted floor."""

    def chain(count, inner=""):
        for _ in range(count):
            joint = f'<joint type="{random.choice(kinds)}" axis="{words(random.normal(size=3))}"/>'
            shapes = "".join(geom(random, kind, 0.03) for kind in random.choice(KINDS, 2))
            offset = words(random.normal(size=3) * 0.08 + [0, 0, 0.15])
            inner = f'<body pos="{offset}">{joint}{shapes}{inner}</body>'
        return inner

    others = "".join(geom(random, kind, 0.6) for kind in KINDS * 2)
    floor = '<geom type="plane" size="1 1 1" pos="0 0 -0.3" euler="10 5 0"/>'
    return checked(f'<body pos="{words(place)}">{floor}{others}</body>'
                   f'<body pos="{words(place)}">{chain(2, chain(3) + chain(3))}</body>')  # fmt: skip


def depth(model, data, q):
    """Of MuJoCo's deepest contact, or -1."""
    data.qpos = q
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    return -data.contact.dist.min(initial=1)


@pytest.mark.parametrize("place", [(0, 0, 0), (300, -200, 50)])
def test_postures_agree_with_mujoco_for_trees_of_hinges_and_slides(place):
    random, touching = np.random.default_rng(0), []
    for _ in range(8):
        checker, model, data = random_robot(random, ("hinge", "hinge", "slide"), place)
        rows = random.uniform(-1, 1, (203, model.nq)) * np.where(model.jnt_type == 2, 0.1, 2)
        touches = np.array([depth(model, data, q) > 0 for q in rows])
        assert (checker.spares(rows) < 0).tolist() == touches.tolist()
        assert [bool(checker.touching(q)) for q in rows[:20]] == touches[:20].tolist()
        touching.append(touches.mean())
    assert 0.2 < np.mean(touching) < 0.9


def test_a_way_is_clear_only_if_no_posture_on_it_touches():
    random, verdicts = np.random.default_rng(1), []
    while len(verdicts) < 80:
        checker, model, data = random_robot(random)
        rows = random.uniform(-1, 1, (60, model.nq))
        for a, b in itertools.pairwise(rows[checker.spares(rows, 0.002) > 0][:11]):
            corners = np.linspace(a, b, random.choice([2, 5, 30]))
            postures = np.linspace(a, b, 2000)
            touches = checker.spares(postures) < 0
            found = checker.first_obstacle(corners, 0.0)
            assert bool(found) == touches.any() == (not checker.is_clear(corners, 0.0))
            if found:
                assert depth(model, data, postures[touches][touches.sum() // 2]) > 0
                assert found.row - touches.argmax() / 1999 * (len(corners) - 1) < 0.5
            verdicts.append(bool(found))
    assert 0.15 < np.mean(verdicts) < 0.85


def test_a_needle_is_not_missed_by_a_blade():
    blade = '<body><joint/><geom type="box" size="0.4 0.0001 0.01" pos="0.6 0 0"/></body>'
    for angle in np.random.default_rng(2).uniform(0.1, 2.9, 10):
        place = f"{0.99 * np.cos(angle)} {0.99 * np.sin(angle)} 0"
        checker = checked(f'{blade}<geom type="cylinder" size="0.0001 0.1" pos="{place}"/>')[0]
        assert checker.first_obstacle(np.array([[0.0], [3]]), 0.0)
        assert not checker.first_obstacle(np.array([[0.0], [angle - 0.001]]), 0.0)


@pytest.mark.parametrize("kinds", list(itertools.product(KINDS, repeat=2)), ids="-".join)
def test_gaps_and_shallow_overlaps_are_those_of_mujoco(kinds):
    random = np.random.default_rng(3)
    for _ in range(3):
        slide = f'<joint type="slide" axis="{words(random.normal(size=3))}"/>'
        one, other = (geom(random, kind, 0.004) for kind in kinds)
        checker, model, data = checked(f"{one}<body>{slide}{other}</body>")
        way = np.linspace(0, 0.25, 251)
        rows = way[(checker.spares(way[:, None]) > 0).argmax()] + [-0.003, -0.002, 0.001, 0.01]
        (gaps,) = checker.gaps(rows[:, None], 0.05).values()
        for q, gap in zip(rows, gaps, strict=True):
            depth(model, data, q)
            assert gap == pytest.approx(
                mujoco.mj_geomDistance(model, data, 0, 1, 1, None), abs=1e-4
            )


def test_a_tray_on_a_post_near_its_edge_is_only_as_deep_as_it_has_sunk():
    tray = '<body><joint type="slide"/><geom type="box" size="0.2 0.2 0.002"/></body>'
    checker = checked(f'{tray}<geom type="box" size="0.005 0.005 0.05" pos="0.19 0.1 -0.052"/>')[0]
    (gaps,) = checker.gaps(np.array([[-0.001], [0.002]]), 0.02).values()
    np.testing.assert_allclose(gaps, [-0.001, 0.002], atol=1e-5)


def test_a_height_field_counts_with_its_valleys():
    heights = words(np.random.default_rng(4).uniform(0, 1, 35))
    slides = "".join(f'<joint type="slide" axis="{words(axis)}"/>' for axis in np.eye(3))
    checker, model, data = checked(
        f'<geom type="hfield" hfield="hills" euler="0 0 30"/><body>{slides}<geom size="0.02"/></body>',
        f'<hfield name="hills" nrow="5" ncol="7" size="0.3 0.2 0.2 0.1" elevation="{heights}"/>',
    )
    rows = np.random.default_rng(5).uniform((-0.4, -0.4, -0.05), (0.4, 0.4, 0.22), (1500, 3))
    touches = np.array([depth(model, data, q) > 0 for q in rows])
    assert 0.1 < touches.mean() < 0.5
    assert (checker.spares(rows) < 0).tolist() == touches.tolist()


def test_rows_of_another_width_are_refused():
    checker = random_robot(np.random.default_rng(0))[0]
    with pytest.raises(ValueError, match="rows of 8"):
        checker.spares(np.zeros((2, 7)))
    with pytest.raises(ValueError, match="rows of 8"):
        checker.first_obstacle(np.zeros((2, 9)), 0.0)
