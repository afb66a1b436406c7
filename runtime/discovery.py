"""Keeps ROS 2 traffic on this machine, so that nothing finds a real robot by accident."""

from panda_tools.launch.discovery import (
    CYCLONE_LOOPBACK,
    CYCLONE_PROFILE,
    FAST_DDS_LOOPBACK,
    FAST_DDS_PROFILE,
    HUMBLE_RANGE,
    PEERS_AND_PROFILES,
    RANGE,
)


def limit_range(env: dict[str, str]) -> None:
    env[RANGE] = "LOCALHOST"
    if env.get("ROS_DISTRO") == "humble":  # Later releases warn about this name.
        env[HUMBLE_RANGE] = "1"


def confine(env: dict[str, str], *, sourced: bool) -> None:
    """Localhost only, whatever the user has set."""
    for name in (HUMBLE_RANGE, *PEERS_AND_PROFILES):
        env.pop(name, None)
    limit_range(env)
    if not sourced:
        # LOCALHOST would add transports on every interface to the profile's.
        env.update({RANGE: "SYSTEM_DEFAULT", FAST_DDS_PROFILE: str(FAST_DDS_LOOPBACK)})
    elif HUMBLE_RANGE not in env:  # Humble selects loopback itself, and refuses it twice.
        env[CYCLONE_PROFILE] = CYCLONE_LOOPBACK


def confine_by_default(env: dict[str, str], *, sourced: bool) -> None:
    """Localhost only, except as far as the user has chosen otherwise."""
    # ROS 2's own setup.bash fills in SUBNET or 0, which is then no choice of the user's.
    unchosen = {"", "LOCALHOST", "1", *(("SUBNET", "0") if sourced else ())}
    ranges = {env.get(RANGE, ""), env.get(HUMBLE_RANGE, "")}
    if env.get("PANDA_MUJOCO_NETWORK") == "1" or not ranges <= unchosen:
        return
    if any(env.get(name) for name in PEERS_AND_PROFILES):
        limit_range(env)
    else:
        confine(env, sourced=sourced)
