"""Keeps ROS 2 traffic on this machine, so that nothing finds a real robot by accident."""

from collections.abc import MutableMapping

from panda_tools.launch.discovery import (
    CYCLONE_LOOPBACK,
    CYCLONE_PROFILE,
    FAST_DDS_PROFILES,
    HUMBLE_RANGE,
    ON_FAST_DDS_LOOPBACK,
    PEERS_AND_PROFILES,
    RANGE,
    can_confine,
)


def open_middleware(env: dict[str, str]) -> str:
    """The middleware that the user has chosen, if nothing here can confine it."""
    rmw = env.get("RMW_IMPLEMENTATION", "")
    return "" if can_confine(rmw) else rmw


def forget_our_profile(env: MutableMapping[str, str]) -> None:
    """That of an outer `./run`, which may be another checkout's."""
    for name in FAST_DDS_PROFILES:
        if env.get(name, "").endswith("/config/loopback.xml"):
            del env[name]
            if env.get(RANGE) == "SYSTEM_DEFAULT":
                del env[RANGE]


def limit_range(env: dict[str, str]) -> None:
    env[RANGE] = "LOCALHOST"
    if env.get("ROS_DISTRO") == "humble":  # Later releases warn about this name.
        env[HUMBLE_RANGE] = "1"


def confine(env: dict[str, str], *, sourced: bool) -> None:
    """Localhost only, whatever the user has set."""
    for name in (HUMBLE_RANGE, *PEERS_AND_PROFILES):
        env.pop(name, None)
    if open_middleware(env):
        del env["RMW_IMPLEMENTATION"]
    limit_range(env)
    if not sourced:
        env.update(ON_FAST_DDS_LOOPBACK)
    elif HUMBLE_RANGE not in env:  # Humble selects loopback itself, and refuses it twice.
        env[CYCLONE_PROFILE] = CYCLONE_LOOPBACK


def confine_by_default(env: dict[str, str], *, sourced: bool) -> None:
    """Localhost only, except as far as the user has chosen otherwise."""
    # ROS 2's own setup.bash fills in SUBNET or 0, which is then no choice of the user's.
    unchosen = {"", "LOCALHOST", "1", *(("SUBNET", "0") if sourced else ())}
    ranges = {env.get(RANGE, ""), env.get(HUMBLE_RANGE, "")}
    if env.get("PANDA_MUJOCO_NETWORK") == "1" or not ranges <= unchosen:
        return
    if open_middleware(env) or any(env.get(name) for name in PEERS_AND_PROFILES):
        limit_range(env)
    else:
        confine(env, sourced=sourced)
