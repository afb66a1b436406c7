"""`Panda.connect` with Franka's own pylibfranka. It needs no ROS, only this runtime's x86-64."""

import importlib.util
import sys
from pathlib import Path

import pytest
from contract import keeps_the_contract
from direct_cases import connect, kill_the_loop_in_a_move, kill_the_program_in_a_move, served

from panda_control import NotConnectedError

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("pylibfranka")
    and (sys.version_info >= (3, 13) or "runtime/.build" not in ":".join(sys.path)),
    reason="pylibfranka is not installed; it has no wheel for Python 3.13, nor for aarch64",
)


def test_it_keeps_the_contract_and_the_arm_stops_when_either_process_is_killed():
    with served() as (_, address):
        with connect(address, speed=1) as arm:
            keeps_the_contract(arm)
            arm.move_linear(arm.pose[:3, 3] + [0, 0, 0.06])  # Clear of the cube.
            kill_the_loop_in_a_move(arm, address)
        kill_the_program_in_a_move(address)


def test_the_librarys_refusals_get_their_remedies():
    with served("--protocol", 7) as (_, address):
        with pytest.raises(NotConnectedError, match=r"version 7 .* update an FR3 to system 5\.9"):
            connect(address, tool="none")
        if not Path("/sys/kernel/realtime").exists():
            with pytest.raises(NotConnectedError, match=r"real-time .* give realtime=False"):
                connect(address, tool="none", realtime=True)
