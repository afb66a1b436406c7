"""Who can reach the nodes that a launch starts. `run` imports this on the bare system Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from panda_core.errors import ParameterError
from panda_core.paths import CONFIG_DIR

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
HUMBLE_RANGE = "ROS_LOCALHOST_ONLY"
# Fast DDS 2 reads the first, and 3 the second.
FAST_DDS_PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
CYCLONE_PROFILE = "CYCLONEDDS_URI"
_FAST_DDS_2_SETTINGS = FAST_DDS_PROFILES[0], "ROS_DISCOVERY_SERVER"
_FAST_DDS_3_SETTINGS = FAST_DDS_PROFILES[1], "ROS2_EASY_MODE"
_WITH_FAST_DDS_2 = "humble", "iron", "jazzy"
_ZENOH_SETTINGS = "ZENOH_ROUTER_CONFIG_URI", "ZENOH_SESSION_CONFIG_URI", "ZENOH_CONFIG_OVERRIDE"
_CONNEXT_SETTINGS = "NDDS_DISCOVERY_PEERS", "NDDS_QOS_PROFILES", "RMW_CONNEXT_INITIAL_PEERS"
_SKIP_FAST_DDS_FILE = "SKIP_DEFAULT_XML_FILE"  # It would read a profile in the working directory.
PEERS_AND_PROFILES = (
    *("ROS_STATIC_PEERS", CYCLONE_PROFILE),
    *(*_FAST_DDS_2_SETTINGS, *_FAST_DDS_3_SETTINGS),
)
FAST_DDS_LOOPBACK = CONFIG_DIR / "loopback.xml"
ON_FAST_DDS_LOOPBACK = {
    # Under LOCALHOST, it would bind every interface and answer any host that asks it directly.
    RANGE: "SYSTEM_DEFAULT",
    **dict.fromkeys(FAST_DDS_PROFILES, str(FAST_DDS_LOOPBACK)),
}
CYCLONE_LOOPBACK = (
    '<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>'
)
_ON_HUMBLE = (
    "Humble can keep nodes on this machine only if every terminal does so. "
    f"In each one, run `export {HUMBLE_RANGE}=1` and then `ros2 daemon stop`. "
)
_ON_ZENOH = (
    "Zenoh's router decides who reaches the nodes, and by default it listens on every interface. "
    "Give it a configuration that listens on tcp/localhost:7447 alone, and name that file in "
    f"{_ZENOH_SETTINGS[0]}, both for the router and here. "
)
_ON_OTHERS = "Only Fast DDS, Cyclone DDS and Connext are known to keep nodes on this machine. "
_OR_OPEN = "To let other machines in, launch with network:=true"


class Reach(NamedTuple):
    """The environment for the launched nodes, and a sentence that tells the user what it means."""

    env: dict[str, str]
    notice: str


def can_confine(rmw: str) -> bool:
    """Whether this middleware is known to read ROS 2's settings for discovery."""
    return any(name in rmw for name in ("fastrtps", "cyclonedds", "connextdds"))


def decide_reach(
    env: Mapping[str, str], rmw: str, *, network: bool = False, hardware: bool = False
) -> Reach:
    """Keep nodes on this machine, where a terminal that has only sourced ROS 2 still finds them.

    `rmw` is the middleware, such as "rmw_fastrtps_cpp". Where both cannot be had, a simulation
    stays open to the network, and a launch of `hardware` is refused.
    """
    is_humble = env.get("ROS_DISTRO") == "humble"
    own = _without_our_profiles(env)
    if network:
        own.pop(HUMBLE_RANGE, None)
        if own.get(RANGE) != "SYSTEM_DEFAULT":
            own[RANGE] = "SUBNET"
        return Reach(own, "other machines can reach these nodes, as you asked")
    if chosen := _choices(own, rmw, is_humble):
        return Reach(dict(env), f"who can reach these nodes is left to your {' and '.join(chosen)}")

    # Cyclone gets no more than the range: on loopback alone, it would miss the second terminal.
    local = dict(env) if is_humble else {**env, RANGE: "LOCALHOST"}
    if is_humble or not can_confine(rmw):
        advice = _ON_HUMBLE if can_confine(rmw) else _ON_ZENOH if "zenoh" in rmw else _ON_OTHERS
        if hardware:
            raise ParameterError(
                f"any machine on the network could move the arm. {advice}{_OR_OPEN}"
            )
        return Reach(local, f"other machines can reach these nodes. {advice}{_OR_OPEN}")
    if "fastrtps" in rmw:
        local |= ON_FAST_DDS_LOOPBACK
    return Reach(local, "discovery stays on this machine; network:=true lets other machines in")


def confine(env: Mapping[str, str], rmw: str) -> Reach:
    """Keep nodes on this machine, whatever the user has set up. Only their domain stays."""
    is_humble, danger = env.get("ROS_DISTRO") == "humble", "the nodes could reach a real robot. "
    if not can_confine(rmw):
        raise ParameterError(f"{danger}{_ON_OTHERS}Choose one with RMW_IMPLEMENTATION")
    if is_humble and env.get(HUMBLE_RANGE) != "1":
        raise ParameterError(danger + _ON_HUMBLE.strip())
    own = _without_our_profiles(env)
    ignored = [name for name in (*PEERS_AND_PROFILES, *_CONNEXT_SETTINGS) if own.get(name)]
    local = {name: value for name, value in env.items() if name not in ignored}
    local |= {RANGE: "LOCALHOST", _SKIP_FAST_DDS_FILE: "1"}
    notice = "discovery stays on this machine"
    if ignored:
        notice += f", without your {' and '.join(ignored)}; unset that in your other terminals too"
    if "fastrtps" in rmw and not is_humble:
        local |= ON_FAST_DDS_LOOPBACK
    elif "cyclonedds" in rmw and ignored and not is_humble:
        local[CYCLONE_PROFILE] = CYCLONE_LOOPBACK  # The user's peers may know this machine too.
        notice += f", and there run: export {CYCLONE_PROFILE}='{CYCLONE_LOOPBACK}'"
    return Reach(local, notice)


def _without_our_profiles(env: Mapping[str, str]) -> dict[str, str]:
    """What `run` has set is no choice of the user's."""
    own = dict(env)
    if own.get(CYCLONE_PROFILE) == CYCLONE_LOOPBACK:
        del own[CYCLONE_PROFILE]
    for name in FAST_DDS_PROFILES:
        if Path(own.get(name, "")).resolve() == FAST_DDS_LOOPBACK.resolve():
            del own[name]
            own[RANGE] = "LOCALHOST"
    return own


def _choices(env: Mapping[str, str], rmw: str, is_humble: bool) -> list[str]:
    """The variables through which the user has decided who can reach their nodes."""
    # One that this release or this middleware does not read decides nothing.
    names = ["PANDA_MUJOCO_NETWORK", "ROS_DOMAIN_ID"]
    if can_confine(rmw):
        names += [HUMBLE_RANGE] if is_humble else [HUMBLE_RANGE, RANGE, "ROS_STATIC_PEERS"]
    if "fastrtps" in rmw:
        names += _FAST_DDS_2_SETTINGS
        names += [] if env.get("ROS_DISTRO", "jazzy") in _WITH_FAST_DDS_2 else _FAST_DDS_3_SETTINGS
    names += _ZENOH_SETTINGS if "zenoh" in rmw else []
    names += [CYCLONE_PROFILE] if "cyclonedds" in rmw else []
    # ROS 2's setup.bash fills in SUBNET or 0 for everyone, and everyone starts in domain 0.
    return [name for name in names if env.get(name, "") not in ("", "0", "SUBNET", "LOCALHOST")]
