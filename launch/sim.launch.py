"""The simulated arms, with their controllers, the IK service, the TF tree and RViz."""

from panda_tools.launch.description import describe
from panda_tools.launch.recipes import SIMULATION


def generate_launch_description():
    return describe(SIMULATION)
