"""What `forked` does once, for all programs. It must not start ROS, which a fork would break."""

# ruff: noqa: E402, F401
import gc
import inspect
import sys

import forked

from panda_bridge.virtual.mock.robot import MockRobot
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control import Panda


def rehearse():
    """It loads the compiled kernels, and has QEMU translate the code that most programs run."""
    with Panda.simulated("pick_and_place.xml", control_period=0.01) as arm:
        arm.move_linear(arm.pose[:3, 3] + [0, 0, 0.001])
        arm.plan([0.4, 0, 0.4])
    MockRobot(MockSettings()).step()


rehearse()  # Before rclpy, whose threads slow QEMU down and make it drop its translations.

from rclpy.utilities import get_rmw_implementation_identifier

import panda_bridge.guard.node
import panda_bridge.node.node
import panda_bridge.virtual.mock.node
import panda_control.client.backends.ros.backend
import panda_control.node.node
import sim_com_node.node
import trac_ik_py.node.node

rehearse()
get_rmw_implementation_identifier()  # It loads the middleware's libraries.
for name, module in list(sys.modules.items()):
    if name.endswith((".msg", ".srv", ".action")):
        for kind in vars(module).values():
            if hasattr(type(kind), "__import_type_support__"):
                kind.__import_type_support__()
inspect.getmodule(
    inspect.currentframe()
)  # A node's first log line would index the files of all modules.
gc.freeze()
