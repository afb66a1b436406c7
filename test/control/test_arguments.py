"""Every argument of every public call refuses what it cannot use, with one of our own errors."""

import inspect

import numpy as np
import pytest

from panda_control import Box, Cylinder, Panda, PandaError, Sphere, pose_at
from panda_control.client.arguments import GAINS, MOVE_OPTIONS
from panda_control.client.world import World
from panda_core.robot import READY

POINT = [0.35, 0, 0.45]
GOOD = {
    **dict.fromkeys(("pose", "goal"), POINT),
    **dict.fromkeys(("seconds", "mass", "position", "x", "y", "z"), 0.1),
    "goals": {"panda": POINT},
    "q": READY,
    "via": [0.33, 0.02, 0.47],
    **dict.fromkeys(("waypoints", "points"), (POINT,)),
    "displacement": [0, 0, 0.01],
    "twist": [0] * 6,
    "dq": [0] * 7,
    "mode": "tracking",
    "name": "cube",
    "address": "127.0.0.1",
    "source": Sphere(0.02),
    "law": lambda state: None,
}
NEVER_RIGHT = [object(), {"a": 1}, 1j, np.nan, -np.inf, 10**400, b"\xff", [[1], [1, 2]], [None] * 3]
NO_NUMBERS = ["no", ["1", "2", "3"], [True] * 3]
TEXTS = {"namespace", "arm", "name", "touch", "model", "scene", "video", "record", "source"}
TEXTS |= {"hidden"}
TEXTS |= {"address"}  # It must never try a host name.


def public_calls(kind):
    routines = inspect.getmembers(kind, inspect.isroutine)
    return [name for name, call in routines if name[0] != "_" and call.__doc__]


def assert_refusals(call, good=GOOD):
    parameters = inspect.signature(call).parameters.values()
    given = {
        p.name: good[p.name] for p in parameters if p.default is p.empty and p.kind < p.VAR_KEYWORD
    }
    further = {"options": MOVE_OPTIONS, "gains": GAINS, "settings": ["tool", "control_period"]}
    for parameter in parameters:
        for name in further.get(parameter.name, [parameter.name]):
            bad = NEVER_RIGHT + ([5, [5]] if name in TEXTS else NO_NUMBERS)
            for value in bad + ([1, None] if isinstance(parameter.default, bool) else []):
                with pytest.raises(PandaError):
                    call(**given | {name: value})
                    pytest.fail(f"{name}={value!r:.40} was accepted")


@pytest.fixture(scope="module")
def arm():
    with Panda.simulated("pick_and_place.xml") as arm:
        yield arm
        assert arm.time < 0.1


@pytest.mark.parametrize("name", public_calls(Panda))
def test_the_arms_calls(arm, name):
    rows = {"times": [0, 1], "q": [READY, READY]} if name == "follow" else {}
    assert_refusals(getattr(arm, name), GOOD | {"plan": arm.plan(POINT)} | rows)


@pytest.mark.parametrize("name", public_calls(World))
def test_the_worlds_calls(arm, name):
    assert_refusals(getattr(arm.world, name))
    assert arm.world.objects == ["table", "cube"]


def test_the_rest(arm):
    assert_refusals(Panda)
    assert_refusals(pose_at)
    motion = arm.move_to_joints(READY, wait=False)
    assert_refusals(motion.wait)
    motion.cancel()
    for shape in Box, Cylinder, Sphere:
        sizes = dict.fromkeys(("x", "y", "z", "radius", "height"), 0.1)

        def add(shape=shape, **values):
            arm.world.add("new", shape(**values), [1, 1, 1])

        add.__signature__ = inspect.signature(shape)
        assert_refusals(add, sizes)


def test_a_misspelt_option_is_answered_with_the_right_ones(arm):
    with pytest.raises(PandaError, match=r"no sped; choose from pose, speed"):
        arm.move_linear(POINT, sped=1)


def test_numpys_own_scalars_are_numbers():
    assert pose_at(np.float32(0.5), np.array(0.25), np.int64(1))[:3, 3].tolist() == [0.5, 0.25, 1]
