"""Where the models and configuration are, in a checkout or after pip or colcon installed them."""

from pathlib import Path

from panda_core.errors import PandaError


def _find_share_dir() -> Path:
    root = Path(__file__).resolve().parent.parent
    for folder in [root, *(prefix / "share/panda_mujoco" for prefix in [root, *root.parents])]:
        if (folder / "package.xml").is_file():
            return folder
    raise PandaError(f"share/panda_mujoco is in no folder above {root}; install the package again")


SHARE_DIR = _find_share_dir()
CONFIG_DIR = SHARE_DIR / "config"
EXAMPLES_DIR = SHARE_DIR / "examples"
PANDA_MJCF = SHARE_DIR / "mjcf/panda.xml"
SCENE_MJCF = SHARE_DIR / "mjcf/scene.xml"
PANDA_URDF = SHARE_DIR / "urdf/panda.urdf"
