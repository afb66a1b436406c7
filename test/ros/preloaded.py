"""What `forked` loads once, for all programs. It must not start ROS, which a fork would break."""

# ruff: noqa: F401
import gc

import forked
import numpy as np

import panda_bridge.guard.node
import panda_bridge.node.node
import panda_bridge.virtual.mock.node
import panda_control.client.backends.ros.backend
import panda_control.node.node
import sim_com_node.node
import trac_ik_py.node.node
from panda_control.motion.planner import Planner
from panda_core.robot import READY

Planner().to_pose(np.r_[READY, 0, 0], [0.4, 0, 0.4])  # It loads the compiled IK kernels.
gc.freeze()
