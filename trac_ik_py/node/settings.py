"""The parameters of `ik_node`."""

from dataclasses import dataclass

from panda_core.parameters import Parameters, parameter


@dataclass(frozen=True)
class Settings(Parameters):
    urdf: str = parameter("", "A URDF or xacro file. With no robot given, the scene's is served.")
    robot_description: str = parameter("", "The URDF's text, in place of a file.")
    description_topic: str = parameter("", "A topic that carries the URDF, in place of a file.")
    groups: str = parameter("", "Groups, as name:tip or name:base:tip, separated by commas.")
    model: str = parameter("", "An MJCF to serve and to avoid. Empty: the published scene.")
    wait_for_scene: bool = parameter(
        False, "Offer the services only once the simulator or the bridge has published its scene."
    )
    solve_type: str = parameter(
        "speed",
        "Which solution is returned. All but speed search for the whole timeout.",
        choices=("speed", "distance", "manip1", "manip2"),
        live=True,
    )
    timeout: float = parameter(
        0.05, "Seconds of search for a request that sets no timeout.", limits=(1e-4, 60), live=True
    )
    max_timeout: float = parameter(
        1.0, "The longest search, in seconds, that any request gets.", limits=(1e-4, 60), live=True
    )
    epsilon: float = parameter(
        1e-5, "Largest error of a solution, in metres and radians.", limits=(1e-12, 0.1), live=True
    )
