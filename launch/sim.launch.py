"""The simulated arms, with their controllers, the IK service, the TF tree and RViz.

With `driver`, a real driver and your own ros2_control controllers run on the scene instead.
"""

from panda_tools.launch.description import describe
from panda_tools.launch.recipes import SIMULATION


def generate_launch_description():
    return describe(SIMULATION)
