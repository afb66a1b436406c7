"""The loop's process. It connects first, so that a refusal need not wait for the controller."""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from panda_control.client.backends.direct import hand_program
from panda_control.client.backends.direct.channel import Channel
from panda_control.client.backends.direct.hand import DirectHand
from panda_control.client.backends.direct.library import Library
from panda_control.client.backends.direct.messages import CONNECTED, CONNECTING, FAILED, READY
from panda_control.client.backends.direct.settings import Setup
from panda_control.client.backends.direct.shared import Shared
from panda_control.errors import NotConnectedError
from panda_control.hardware.hand import Hand
from panda_control.hardware.modes import require_usable
from panda_core.errors import cause_of
from panda_core.scene import Scene

if TYPE_CHECKING:
    pass

_NO_DRIVER = "Panda.connect drives only the Franka hand; use this gripper's own library beside it"


def main() -> None:
    client, end, *files = map(int, sys.argv[1:])
    channel = Channel(socket.socket(fileno=end))
    try:
        _serve(client, channel, files)
    except Exception as error:
        with suppress(OSError):
            channel.send(FAILED, cause_of(error))
    # The library's destructors would wait for a robot that may be gone.
    os._exit(0)


def _serve(client: int, channel: Channel, files: list[int]) -> None:
    setup: Setup
    address, realtime, setup = channel.receive()
    scene = Scene.described(setup.description)
    arm, hand = scene.arm(setup.arm), None
    channel.send(CONNECTING)
    if arm.gripper and arm.gripper.is_franka:  # Before the robot, whose sockets a fork would share.
        _, link = hand_program.fork(partial(hand_program.serve, address), channel)
        hand = DirectHand(arm.gripper, link, lambda: runner.time)
    robot = Library(address, realtime)
    require_usable(robot.mode)
    if hand:
        hand.receive()
        if hand.loss:
            raise NotConnectedError(
                f"the Franka hand does not answer ({hand.loss}); check it in Desk, or name what "
                'is on the flange, such as tool="none"'
            )
    channel.send(CONNECTED)

    from panda_control.client.backends.direct.arm import DirectArm
    from panda_control.client.backends.direct.loop import Loop
    from panda_control.client.backends.direct.rehearsal import rehearse

    shared = Shared(files, len(arm.joint_names))
    fingers = hand or Hand(arm.gripper, lambda reason: None, _NO_DRIVER)
    runner: DirectArm = DirectArm(
        robot, scene, arm.name, setup.settings, setup.gains, fingers, shared
    )
    rehearse(runner.controller)
    loop = Loop(runner, channel, client)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.end())
    gc.collect()
    gc.freeze()  # A full collection then has next to nothing to look through.
    robot.take_priority()
    while hand and select.select([hand.channel], [], [], 0)[0] and hand.receive():
        pass  # These states have piled up meanwhile.
    runner.note_fingers()
    loop.step()
    channel.send(READY, runner.settings)
    loop.run()


if __name__ == "__main__":
    main()
