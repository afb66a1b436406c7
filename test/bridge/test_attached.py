"""Behind the bridge nothing is seen, so what one client grasps must reach the others."""

import numpy as np
import pytest

from panda_control import Box, ObstacleError, Panda, PlanningError, pose_at

SCENE = "pick_and_place.xml"


def later_client(first):
    """A new client of the same arm, which gets only the scene that is published now."""
    backend = type(first._backend)(first._backend._rehearsal)
    backend.world = first._backend.world
    return Panda.with_backend(backend, speed=0.5)


@pytest.fixture
def client(rehearse):
    client = rehearse(mock={"model": SCENE}, model=SCENE).client(speed=0.5)
    client.move_to_pose(pose_at(0.5, -0.15, 0.22))
    return client


def test_a_later_client_knows_what_was_grasped_and_sets_it_down_with_its_load(client):
    client.world.add("rod", Box(0.12, 0.01, 0.004), [0.5, -0.15, 0.242])
    client.world.add("post", Box(0.01, 0.01, 0.1), [0.555, 0.1, 0.25], fixed=True)
    client.grasp()
    client.move_linear([0.5, -0.15, 0.24])
    later = later_client(client)
    with pytest.raises(PlanningError, match="cube touches table"):
        later.plan([0.5, 0, 0.212])
    with pytest.raises(PlanningError, match="rod touches post"):
        later.plan([0.5, 0.1, 0.24])
    later.move_linear([0.5, -0.05, 0.22], speed=0.2)
    later.open()
    scene = client._backend.world.scene
    cube, rod = (scene.start_pose(name)[:3, 3] for name in ("cube", "rod"))
    np.testing.assert_allclose(cube, client.world.pose("cube")[:3, 3], atol=0.004)  # The truth.
    np.testing.assert_allclose(rod - cube, [0, 0, 0.022], atol=1e-3)
    assert not scene.attachments


def test_a_grasp_of_something_that_the_scene_lacks_bounds_every_clients_tilt(client):
    client.world.remove("cube")
    client.grasp()
    client.move_linear([0.5, -0.15, 0.35])
    later = later_client(client)
    plan = later.plan([0.5, -0.15, 0.4])
    assert later._planning.planner().is_loaded
    later.open()
    later.execute(plan)
    assert not later._planning.planner().is_loaded


def test_a_part_that_is_fed_in_where_the_held_one_was_stays_there(client):
    client.grasp()
    client.move_linear([0.5, -0.15, 0.35])
    client.world.add("next", Box(0.04, 0.04, 0.04), [0.5, -0.15, 0.222])
    with pytest.raises(PlanningError, match="touches next"):
        client.plan([0.5, -0.15, 0.24])


def test_a_move_stops_before_an_object_in_the_way_of_what_it_carries(client):
    client.grasp()
    client.move_linear([0.5, -0.15, 0.24])
    motion = client.move_linear([0.5, 0.15, 0.24], speed=0.2, wait=False)
    client.wait(0.2)
    client.world.add("step", Box(0.01, 0.01, 0.025), [0.5, 0.1, 0.2125], fixed=True)
    with pytest.raises(ObstacleError, match="cube touches step"):
        motion.wait()
    assert client.pose[1, 3] < 0
