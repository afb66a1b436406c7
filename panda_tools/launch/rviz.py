"""RViz's configuration for the arms of a scene."""

import yaml

from panda_core import topics
from panda_core.paths import CONFIG_DIR
from panda_core.scene import Scene

RVIZ_FILE = CONFIG_DIR / "panda.rviz"
_FRAME = "Reference Frame"


def rviz_config(scene: Scene) -> str:
    """Ours, with axes on the TCP of each arm, and the view on their bases."""
    config = yaml.safe_load(RVIZ_FILE.read_bytes())
    manager = config["Visualization Manager"]
    (axes,) = (display for display in manager["Displays"] if _FRAME in display)
    manager["Displays"].remove(axes)
    (plan,) = (display for display in manager["Displays"] if display["Name"] == "Plan")
    for name in scene.namespaces:
        topic = plan["Topic"] | {"Value": topics.of_arm(name, topics.PLAN)}
        manager["Displays"].append(plan | {"Name": f"Plan {name}", "Topic": topic})
    focus = manager["Views"]["Current"]["Focal Point"]
    for arm in scene.arms:
        manager["Displays"].append(axes | {"Name": f"TCP {arm.name}", _FRAME: arm.robot.tcp_link})
        for axis, offset in zip("XYZ", arm.base_pose[:3, 3].tolist(), strict=True):
            focus[axis] += offset / len(scene.arms)
    return yaml.safe_dump(config, sort_keys=False)
