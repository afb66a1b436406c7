"""Who can reach the nodes that a launch starts. `run` imports this on the bare system Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from panda_core.errors import ParameterError
from panda_core.paths import CONFIG_DIR

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
HUMBLE_RANGE = "ROS_LOCALHOST_ONLY"
FAST_DDS_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
CYCLONE_PROFILE = "CYCLONEDDS_URI"
_FAST_DDS_SETTINGS = FAST_DDS_PROFILE, "FASTDDS_DEFAULT_PROFILES_FILE", "ROS_DISCOVERY_SERVER"
PEERS_AND_PROFILES = "ROS_STATIC_PEERS", CYCLONE_PROFILE, *_FAST_DDS_SETTINGS
FAST_DDS_LOOPBACK = CONFIG_DIR / "loopback.xml"
CYCLONE_LOOPBACK = (
    '<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>'
)
_ON_HUMBLE = (
    "Humble can keep nodes on this machine only if every terminal does so. "
    f"In each one, run `export {HUMBLE_RANGE}=1` and then `ros2 daemon stop`. "
    "To let other machines in, launch with network:=true"
)


class Reach(NamedTuple):
    """The environment for the launched nodes, and a sentence that tells the user what it means."""

    env: dict[str, str]
    notice: str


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
    if is_humble:
        if hardware:
            raise ParameterError(f"any machine on the network could move the arm. {_ON_HUMBLE}")
        return Reach(dict(env), f"other machines can reach these nodes. {_ON_HUMBLE}")

    # Cyclone gets no more than the range: on loopback alone, it would miss the second terminal.
    local = {**env, RANGE: "LOCALHOST"}
    if "fastrtps" in rmw:
        # Under LOCALHOST, it would bind every interface and answer any host that asks it directly.
        local |= {RANGE: "SYSTEM_DEFAULT", FAST_DDS_PROFILE: str(FAST_DDS_LOOPBACK)}
    return Reach(local, "discovery stays on this machine; network:=true lets other machines in")


def _without_our_profiles(env: Mapping[str, str]) -> dict[str, str]:
    """What `run` has set is no choice of the user's."""
    own = dict(env)
    if own.get(CYCLONE_PROFILE) == CYCLONE_LOOPBACK:
        del own[CYCLONE_PROFILE]
    if Path(own.get(FAST_DDS_PROFILE, "")).resolve() == FAST_DDS_LOOPBACK.resolve():
        del own[FAST_DDS_PROFILE]
        own[RANGE] = "LOCALHOST"
    return own


def _choices(env: Mapping[str, str], rmw: str, is_humble: bool) -> list[str]:
    """The variables through which the user has decided who can reach their nodes."""
    # One that this release or this middleware does not read decides nothing.
    names = ["PANDA_MUJOCO_NETWORK", "ROS_DOMAIN_ID", HUMBLE_RANGE]
    names += [] if is_humble else [RANGE, "ROS_STATIC_PEERS"]
    names += _FAST_DDS_SETTINGS if "fastrtps" in rmw else []
    names += [CYCLONE_PROFILE] if "cyclonedds" in rmw else []
    # ROS 2's setup.bash fills in SUBNET or 0 for everyone, and everyone starts in domain 0.
    return [name for name in names if env.get(name, "") not in ("", "0", "SUBNET", "LOCALHOST")]
