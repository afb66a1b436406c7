"""The option `--images`: a function of the user's that gives a real arm's pictures."""

import runpy
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from panda_core.errors import ParameterError, cause_of


def images_from(reference: str) -> Callable[[], Mapping[str, Any]]:
    """The user's function, whose errors become ours."""
    file, _, name = reference.rpartition(":")
    if not (path := Path(file).expanduser()).is_file():
        raise ParameterError(f"--images must be FILE.py:FUNCTION, and '{file}' is no file")

    def guarded(call: Any, *values: Any) -> Any:
        try:
            return call(*values)
        except Exception as error:
            raise ParameterError(f"--images failed: {cause_of(error)}") from None

    sys.path.insert(0, str(path.resolve().parent))  # As for a script, so it finds its neighbours.
    if not callable(function := guarded(runpy.run_path, str(path)).get(name)):
        raise ParameterError(f"{file} has no function '{name}'")
    return lambda: guarded(function)
