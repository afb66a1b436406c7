"""A real arm, or its mock, behind the names that the simulator serves."""

from panda_tools.launch.description import describe
from panda_tools.launch.recipes import HARDWARE


def generate_launch_description():
    return describe(HARDWARE)
