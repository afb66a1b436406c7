"""The contract of every backend, behind the bridge on the mock."""

from contract import keeps_the_contract, runs_a_policy

from panda_tools.demo import placing


def test_it_keeps_the_contract_and_the_cube_is_on_its_mark(rehearse):
    arm = rehearse(
        mock={"model": placing.SCENE}, model=placing.SCENE, with_controller=True
    ).client()
    keeps_the_contract(arm, tolerance=0.005)  # The driver has no feed-forward.
    assert placing.miss(arm.world.pose(placing.CUBE)[:3, 3]) < placing.TOLERANCE


def test_it_runs_a_policy(rehearse):
    runs_a_policy(rehearse(with_controller=True).client())
