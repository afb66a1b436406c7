"""`Panda.connect` against `panda-fci`: what runs with pylibfranka, and with its stand-in alike."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from fci_client import PATIENCE, Client, start_fci

from panda_bridge.virtual.fci import wire
from panda_control import ExecutionError, NotConnectedError, Panda
from panda_control.hardware.modes import Mode
from panda_tools.demo.placing import SCENE

# In lock-step the robot's clock waits for the loop, but not for a law in a starved process.
OPTIONS = {"realtime": False, "timeout": 120, "command_timeout": 1.0}
JOINT1 = np.eye(7)[0]
TURNING = """
import os, sys, time
from panda_control import Panda
arm = Panda.connect(sys.argv[1], tool="none", realtime=False, timeout=120)
os.sched_setscheduler(loop := arm._backend.link.process.pid, os.SCHED_OTHER, os.sched_param(0))
start = arm.q
arm.move_to_joints([start[0] - 2, *start[1:]], speed=0.15, wait=False)
while arm.dq[0] > -0.05:
    time.sleep(0.01)
if not os.fork():  # It keeps every socket open, as a worker of multiprocessing would.
    sys.stdin.read()
    os._exit(0)
print(loop, start[0], flush=True)
time.sleep(1000)
"""


@contextmanager
def served(*options):
    server, address = start_fci("--robot", "fr3", "--lockstep", "--model", SCENE, *options)
    try:
        yield server, address
    finally:
        server.kill()
        server.communicate()


def connect(address, **options):
    return in_turn(Panda.connect(address, SCENE, **OPTIONS | options))


def in_turn(arm):
    """In lock-step the loop never rests, and with a root's real-time priority nothing else runs."""
    os.sched_setscheduler(loop_of(arm).pid, os.SCHED_OTHER, os.sched_param(0))
    return arm


def loop_of(arm):
    return arm._backend.link.process


def until(condition):
    deadline = time.monotonic() + 4 * PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    """An orphan stays a zombie where the first process reaps none."""
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def robots_state(address):
    """As the robot tells it to a client that is not ours."""
    while (client := Client(address, wire.ARM_PROTOCOLS[10])).answer() != "success":
        client.close()  # A process that has just ended may still have the connection.
        time.sleep(0.05)
    state = client.fresh_state().copy()
    client.close()
    return state


def start_turning(arm, speed=0.05):
    motion = arm.move_to_joints(arm.q + 2 * JOINT1, speed=speed, wait=False)
    until(lambda: abs(arm.dq[0]) > 0.05)
    return motion


def kill_the_loop_in_a_move(arm, address):
    start, motion = arm.q, start_turning(arm, 0.15)
    loop_of(arm).kill()
    with pytest.raises(ExecutionError, match="the robot has stopped itself") as caught:
        motion.wait()
    assert caught.value.needs_recovery
    with pytest.raises(NotConnectedError, match=r"call recover\(\)"):
        arm.move_to_joints(start)
    arm.stop()
    state = robots_state(address)
    assert state["robot_mode"] == Mode.REFLEX and state["q"][0] < start[0] + 1.5
    arm.recover()
    in_turn(arm)
    arm.move_to_joints(goal := arm.q - 0.03 * JOINT1)
    np.testing.assert_allclose(arm.q, goal, atol=0.012)


def kill_the_program_in_a_move(address):
    program = subprocess.Popen(
        [sys.executable, "-c", TURNING, address],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    with program:
        loop, start = program.stdout.readline().split()
        program.send_signal(signal.SIGKILL)
        program.wait()
        until(lambda: has_ended(int(loop)))
    state = robots_state(address)
    assert state["robot_mode"] == Mode.IDLE and not state["last_errors"].any()
    assert state["q"][0] > float(start) - 1.5 and np.abs(state["dq"]).max() < 0.02
