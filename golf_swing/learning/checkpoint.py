"""The folder of a training run: the policy, and the options that it was trained with."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from golf_swing.learning.playing import NAME
from golf_swing.learning.task import GolfSettings
from panda_core.errors import PandaError, ParameterError
from panda_core.files import Outputs, Recogniser, is_recognised
from panda_core.learning.policy_files import policy_for

POLICY_FILE, OPTIONS_FILE = "policy.zip", "options.json"


class CheckpointError(PandaError):
    """A file of a training folder is missing, damaged, or somebody else's."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(
            f"{path} {fault}; restore it, name another folder, "
            "or start again there with `golf-swing train --force`"
        )


def saved_options(folder: Path) -> dict[str, Any]:
    """Those of the policy in `folder`, once both of its files are found sound."""
    policy, options = folder / POLICY_FILE, folder / OPTIONS_FILE
    if not policy.exists():
        raise ParameterError(f"{folder} holds no {POLICY_FILE}; make one with `golf-swing train`")
    if not is_recognised(options, _is_options):
        raise CheckpointError(options, "is missing, damaged, or not from `golf-swing train`")
    saved = json.loads(options.read_bytes())
    if not is_recognised(policy, _policy_with(saved["action"])):
        raise CheckpointError(policy, f"is damaged, or not the policy of its {OPTIONS_FILE}")
    return saved


@cache
def _policy_with(action: str) -> Recogniser:
    """No other option changes a policy's shape, and building the golfer takes a second."""
    return policy_for(NAME, action=action)


def _is_options(path: Path) -> bool:
    saved = json.loads(path.read_bytes())
    GolfSettings(**saved)  # It raises for an unknown name or a bad value.
    return "action" in saved


class Checkpoint:
    """Where a run saves. It resumes a sound policy, whose `options` hold, even with `force`."""

    def __init__(self, folder: Path, given: dict[str, Any], force: bool) -> None:
        self.policy, self._options_file = folder / POLICY_FILE, folder / OPTIONS_FILE
        self.options: dict[str, Any] = {"action": "posture"} | given
        self.resumes = False
        if self.policy.exists():
            try:
                self.options, self.resumes = saved_options(folder), True
            except CheckpointError:
                if not force:
                    raise
        settings = GolfSettings(**self.options)
        if differing := [name for name, value in given.items() if getattr(settings, name) != value]:
            raise ParameterError(
                f"{folder} was trained with another {differing[0]}; name a new folder"
            )
        files = {self._options_file: _is_options, self.policy: _policy_with(settings.action)}
        self._outputs = Outputs(files, force, make_folders=True)

    def save(self, policy: bytes) -> None:
        options = json.dumps(self.options, indent=2).encode()
        self._outputs.write({self._options_file: options, self.policy: policy})
