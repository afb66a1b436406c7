"""Keeps ROS 2 traffic on this machine, so that nothing finds a real robot by accident."""

# What each setting is when ROS 2's own setup.bash has filled it in, which is no choice of the user.
SETTINGS = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    "ROS_LOCALHOST_ONLY": "0",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
    "FASTRTPS_DEFAULT_PROFILES_FILE": "",
    "FASTDDS_DEFAULT_PROFILES_FILE": "",
    "CYCLONEDDS_URI": "",
}


def is_chosen(env: dict[str, str], sourced: bool) -> bool:
    """Whether the user has said how far discovery goes."""
    if env.get("PANDA_MUJOCO_NETWORK") == "1":
        return True
    return any(
        env.get(name, "") not in ("", default if sourced else "")
        for name, default in SETTINGS.items()
    )


def confine(env: dict[str, str]) -> None:
    for name in SETTINGS:
        env.pop(name, None)
    env["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if env.get("ROS_DISTRO") == "humble":  # Later releases warn about this name.
        env["ROS_LOCALHOST_ONLY"] = "1"
