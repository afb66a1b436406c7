"""Refuses whatever would point a driver, or one of its controllers, at another machine."""

import ipaddress
import re
from xml.etree import ElementTree

from panda_core.errors import ParameterError

_IPV4 = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?![\w.])")
_URL = re.compile(r"\b(?:tcp|udp|https?|wss?|grpc)://(\[[^\]]*\]|[^\s:/,\]]+)")
_FRANKAS_NAME = re.compile(r"\brobot\.franka\.de\b")
_HOST_KEY = re.compile(r"(^|[._])(ips?|ipaddr(ess)?|addr(ess)?|host(name)?)(_?\d+|_left|_right)?$")
_NO_HOST = re.compile(r"(?i)|true|false|\d{1,5}|0x[\da-f]{1,4}")
_THIS_MACHINE = "localhost", "0.0.0.0", "*"
_MOCK_PLUGINS = "mock_components/", "fake_components/"


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


def require_local(place: str, name: str, text: str) -> None:
    """Check one parameter. It names a host if its value looks like one, or its name says so."""
    hosts = [host for pattern in (_IPV4, _URL, _FRANKAS_NAME) for host in pattern.findall(text)]
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if not hosts and _HOST_KEY.search(words) and not _NO_HOST.fullmatch(text):
        hosts = [re.sub(r"^([^:]*):\d+$", r"\1", text)]
    for host in hosts:
        if host not in _THIS_MACHINE and not is_loopback(host.strip("[]")):
            raise ParameterError(
                f"{place}: {name} names the host '{host}', but a simulation must reach no real "
                "device; give it 127.0.0.1"
            )


def require_simulated_hardware(place: str, urdf: str, address: str) -> None:
    """All hardware in the description must be a Franka at `address`, or ros2_control's mock."""
    for block in ElementTree.fromstring(urdf).iter("ros2_control"):
        values = [(each.get("name", ""), (each.text or "").strip()) for each in block.iter("param")]
        robots = {text for name, text in values if "robot_ip" in name}
        for plugin in ((each.text or "").strip() for each in block.iter("plugin")):
            if plugin.startswith(_MOCK_PLUGINS):
                continue
            if "franka" not in plugin.partition("/")[0]:
                raise ParameterError(
                    f"{place} has the hardware {plugin}, which is not simulated and could be real; "
                    "leave it out, or put mock_components/GenericSystem in its place"
                )
            if robots != {address}:
                raise ParameterError(
                    f"{place} points {plugin} at {', '.join(sorted(robots)) or 'no robot_ip'}, and "
                    f"not at {address} alone; let it take the address from its argument robot_ip"
                )
            for name, text in values:
                require_local(place, name, text)
