"""The contract of every backend, in this process."""

from contract import keeps_the_contract, runs_a_policy

from panda_control import Panda
from panda_tools.demo import placing


def test_it_keeps_the_contract_and_the_cube_is_on_its_mark():
    with Panda.simulated(placing.SCENE, robot="fr3", joints="identified") as arm:
        keeps_the_contract(arm)
        assert placing.miss(arm.world.pose(placing.CUBE)[:3, 3]) < placing.TOLERANCE


def test_it_runs_a_policy():
    with Panda.simulated() as arm:
        runs_a_policy(arm)
