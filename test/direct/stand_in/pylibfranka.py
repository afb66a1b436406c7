"""As much of pylibfranka as `Panda.connect` uses, for machines that have no wheel of it.

It speaks to a real `panda-fci`. test/ros/test_direct.py has the library itself.
"""

import enum
from types import SimpleNamespace

from fci_client import Client

from panda_bridge.virtual.errors import Error
from panda_bridge.virtual.fci import wire

RealtimeConfig = enum.Enum("RealtimeConfig", "kEnforce kIgnore")


class FrankaException(Exception): ...


class CommandException(RuntimeError): ...


class ControlException(RuntimeError): ...


class NetworkException(RuntimeError): ...


class RealtimeException(RuntimeError): ...


def _connect(address, protocol, port):
    try:
        client = Client(address, protocol, port)
    except OSError as error:
        raise NetworkException(f"libfranka: {error.strerror}") from None
    if client.answer() != "success":
        raise NetworkException("libfranka: server closed connection")
    return client


def _newest_packet(client):
    """A server that has gone sends nothing more, and closes its stream."""
    while True:
        try:
            return client.newest_packet(0.2)
        except TimeoutError:
            if client.is_closed():
                raise NetworkException("libfranka: server closed connection") from None


class Torques:
    def __init__(self, values):
        self.values, self.motion_finished = values, False


class Robot:
    def __init__(self, address, realtime):
        self._client = _connect(address, wire.ARM_PROTOCOLS[10], wire.ARM_PORT)

    def read_once(self):
        state = self._client.take(_newest_packet(self._client))
        seconds, names = int(state["message_id"]) / 1000, ("q", "dq", "tau_J", "tau_J_d")
        errors = state["last_errors"].nonzero()[0].tolist()
        return SimpleNamespace(
            time=SimpleNamespace(to_sec=lambda: seconds),
            last_motion_errors=SimpleNamespace(**{Error(n).name.lower(): True for n in errors}),
            **{
                name: state[name].tolist() for name in (*names, "robot_mode", "m_load", "F_x_Cload")
            },
        )

    def set_collision_behavior(self, torques, _, forces, __):
        self._call("set_collision_behavior", torques=torques, forces=forces)

    def set_load(self, mass, center, inertia):
        self._call("set_load", mass=mass, center=center, inertia=[inertia[n::3] for n in range(3)])

    def automatic_error_recovery(self):
        self._call("recover")

    def start_torque_control(self):
        self._call("move", generator=wire.Generator.NONE, controller=wire.Controller.EXTERNAL)
        while self.read_once().robot_mode == 1:
            pass
        return SimpleNamespace(readOnce=self._read, writeOnce=self._write)

    def _read(self):
        if (state := self.read_once()).robot_mode != 2:
            raise ControlException(self._client.answer())
        return state, None

    def _write(self, torques):
        self._client.write(torques=torques.values, torques_are_finished=torques.motion_finished)
        if torques.motion_finished:
            while self.read_once().robot_mode == 2:
                self._client.write(torques=torques.values, torques_are_finished=True)
            if (status := self._client.answer()) != "success":
                raise ControlException(status)

    def _call(self, name, **values):
        if (status := self._client.call(name, **values)) not in ("success", "started"):
            raise CommandException(f"libfranka: {name} command rejected: {status}!")


class Gripper:
    def __init__(self, address):
        self._client = _connect(address, wire.HAND_PROTOCOL, wire.HAND_PORT)

    def __del__(self):
        if hasattr(self, "_client"):
            self._client.close()

    def read_once(self):
        return SimpleNamespace(width=wire.HAND_STATE.unpack(_newest_packet(self._client))[1])

    def move(self, width, speed):
        return self._call("move", width=width, speed=speed)

    def grasp(self, width, speed, force, inner, outer):
        return self._call("grasp", width=width, speed=speed, force=force, inner=inner, outer=outer)

    def homing(self):
        return self._call("home")

    def stop(self):
        return self._call("stop")

    def _call(self, name, **values):
        if (status := self._client.call(name, **values)) in ("failed", "aborted"):
            raise CommandException(f"libfranka gripper: Command {status}!")
        return status == "success"
