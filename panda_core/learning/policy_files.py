"""The zip files in which Stable-Baselines3 saves a policy. Looking into one needs no PyTorch."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import gymnasium

from panda_core.files import Recogniser


def policy_content(agent: Any) -> bytes:
    agent.save(content := io.BytesIO())
    return content.getvalue()


def policy_for(task: str, **options: Any) -> Recogniser:
    """Recognises an undamaged policy with the observations and actions of that environment."""
    with gymnasium.make(task, **options) as env:
        shapes = {name: getattr(env, name).shape for name in ("observation_space", "action_space")}

    def recognise(path: Path) -> bool:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() or "policy.pth" not in archive.namelist():
                return False
            saved = json.loads(archive.read("data"))
        return all(tuple(saved[name]["_shape"]) == shape for name, shape in shapes.items())

    return recognise
