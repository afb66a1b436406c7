"""RViz's configuration for the arms of a scene."""

from collections.abc import Sequence
from typing import Any

import yaml

from panda_core import topics
from panda_core.cameras import WRIST, cameras_of
from panda_core.paths import CONFIG_DIR
from panda_core.scene import Scene

RVIZ_FILE = CONFIG_DIR / "panda.rviz"
_FRAME, _HANDLE = "Reference Frame", "Interactive Markers Namespace"


def rviz_config(scene: Scene, namespaces: Sequence[str], has_cameras: bool) -> str:
    """Ours, with the displays of each arm that runs, and the view on their bases."""
    config = yaml.safe_load(RVIZ_FILE.read_bytes())
    manager = config["Visualization Manager"]
    displays = {display["Name"]: display for display in manager["Displays"]}
    axes, plan, wrench, handle, image = map(
        displays.pop, ("TCP", "Plan", "Wrench", "Target", "Camera")
    )
    shown, focus = list(displays.values()), manager["Views"]["Current"]["Focal Point"]
    for arm in scene.arms:
        shown.append(axes | {"Name": f"TCP {arm.name}", _FRAME: arm.robot.tcp_link})
        for axis, offset in zip("XYZ", arm.base_pose[:3, 3].tolist(), strict=True):
            focus[axis] += offset / len(scene.arms)
    for name in namespaces:
        for display in plan, wrench:
            shown.append(_on(display, topics.of_arm(name, display["Topic"]["Value"]), name))
        own = {"Name": f"Target {name}".strip(), _HANDLE: topics.of_arm(name, handle[_HANDLE])}
        shown.append(handle | own)
    # Each costs the simulator its drawing, so the others are left for the user to add.
    cameras = list(cameras_of(scene.model)) if has_cameras else []
    for name in [each for each in cameras if each.endswith(WRIST)] or cameras[:1]:
        shown.append(_on(image, f"{name}/image_raw", name))
    manager["Displays"] = shown
    return yaml.safe_dump(config, sort_keys=False)


def _on(display: dict[str, Any], topic: str, owner: str) -> dict[str, Any]:
    name = f"{display['Name']} {owner}".strip()
    return display | {"Name": name, "Topic": display["Topic"] | {"Value": topic}}
