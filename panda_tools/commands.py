"""The installed commands. Each imports its program late, so Ctrl-C is quiet from the start."""

import importlib
import os
import signal
import sys

from panda_core.blas import one_thread

_NEEDS_ROS = "Source ROS 2 and install the README's requirements, or start this through `./run ros`"


def _start(module: str, advice: str = _NEEDS_ROS) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.update(one_thread())
    try:
        program = importlib.import_module(module)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}. {advice}")
    sys.exit(program.main())


def sim_com_node() -> None:
    _start("sim_com_node.node")


def ik_node() -> None:
    _start("trac_ik_py.node.node")


def controller_node() -> None:
    _start("panda_control.node.node")


def bridge_node() -> None:
    _start("panda_bridge.node.node")


def bridge_guard() -> None:
    _start("panda_bridge.guard.node")


def mock_driver() -> None:
    _start("panda_bridge.virtual.mock.node")


def fci_node() -> None:
    _start("panda_bridge.virtual.fci.node")


def moveit_scene() -> None:
    _start("panda_tools.displays.obstacles")


def rviz_handle() -> None:
    _start("panda_tools.displays.handle")


def panda_fci() -> None:
    _start("panda_bridge.virtual.fci.cli", "In the checkout, run: pip install .")


def panda_report() -> None:
    _start("panda_tools.report.cli", 'In the checkout, run: pip install ".[report]"')


def panda_identify() -> None:
    _start("panda_tools.identify.cli", 'In the checkout, run: pip install ".[report]"')


def panda_dataset() -> None:
    _start("panda_tools.dataset.cli", 'In the checkout, run: pip install ".[dataset]"')


def panda_policy() -> None:
    _start("panda_tools.policy.cli", 'In the checkout, run: pip install ".[policy]"')


def panda_teleop() -> None:
    _start("panda_tools.teleop")


def golf_swing() -> None:
    _start("golf_swing.cli", 'In the checkout, run: pip install ".[golf]"')


def trac_ik() -> None:
    _start("trac_ik_py.cli")
