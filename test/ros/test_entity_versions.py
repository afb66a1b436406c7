"""`set_entity_state` with the fields of other releases of simulation_interfaces."""

from types import SimpleNamespace

import numpy as np
import pytest
from simulation_interfaces.msg import EntityState, Result

from panda_core.ros.diagnostics import Complaints
from panda_core.ros.entities import setting_all
from panda_core.ros.messages import to_pose, to_vector
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.entities import EntityServices
from sim_com_node.world import SimulatedWorld

TURNED = np.array([1, 1, 0, 0]) / np.sqrt(2)


@pytest.fixture
def world():
    return SimulatedWorld(Simulator(SimulatorSettings(model="pick_and_place.xml")))


@pytest.fixture
def request_state(graph, world):
    """As in 1.3, the response has no constants. With `flags`, the request is that of 2.1."""
    EntityServices(graph.node, "owner", world, lambda: None, Complaints(graph.node))
    (service,) = (each for each in graph.node.services if "set_entity" in each.srv_name)

    def request_state(position, quaternion, spin, entity="cube", **flags):
        state = EntityState(pose=to_pose(position, quaternion))
        state.twist.linear = state.twist.angular = to_vector(spin)
        request = SimpleNamespace(entity=entity, state=state, **flags)
        return service.callback(request, SimpleNamespace(result=Result())).result

    return request_state


def test_a_bad_pose_has_its_code_without_the_constant(request_state):
    assert request_state((1, 1, 1), (0, 0, 0, 0), (0, 0, 0)).result == 101


def test_only_the_flagged_part_changes(request_state, world):
    def assert_state(position, spin):
        expected = np.r_[position, TURNED, spin, spin]
        np.testing.assert_allclose(np.concatenate(world.state_of("cube")), expected, atol=1e-12)

    request_state((1, 1, 1), (1, 0, 0, 0), (1, 2, 3))
    request_state((2, 2, 2), TURNED, (9, 9, 9), set_pose=True, set_twist=False)
    assert_state((2, 2, 2), (1, 2, 3))
    request_state((0, 0, 0), (0, 0, 0, 0), (4, 5, 6), set_pose=False, set_twist=True)
    assert_state((2, 2, 2), (4, 5, 6))
    for spin, entity, set_twist, complaint in (
        ((0, 0, 0), "cube", False, "turn on set_pose"),
        ((np.nan, 0, 0), "cube", True, "finite"),
        ((1, 0, 0), "table", True, "no free joint"),
    ):
        result = request_state((1, 1, 1), TURNED, spin, entity, set_pose=False, set_twist=set_twist)
        assert result.result == Result.RESULT_OPERATION_FAILED and complaint in result.error_message
    assert_state((2, 2, 2), (4, 5, 6))


def test_the_client_turns_on_the_flags_that_its_release_has():
    assert vars(setting_all(SimpleNamespace())) == {}
    assert all(vars(setting_all(SimpleNamespace(set_pose=False, set_twist=False))).values())
