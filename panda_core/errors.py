"""The errors that a user can cause and mend."""

import traceback
from pathlib import Path


class PandaError(Exception):
    """The base of this project's errors.

    The message names the cause and what is allowed.
    """


class ParameterError(PandaError, ValueError):
    """A parameter has the wrong type or lies outside its range."""


class ModelError(PandaError):
    """A model file cannot be read, or lacks what was asked for."""


class UnknownNameError(ModelError):
    """A scene has no part of the name that was asked for."""


class CommandError(PandaError, ValueError):
    """A command or request was refused whole, and changed nothing."""


def cause_of(error: Exception) -> str:
    """One line for the user. An error that is not ours is named, with where it was raised."""
    if isinstance(error, PandaError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f" ({Path(each.filename).name}, line {each.lineno})" for each in frames)
    text = " ".join(str(error)[:300].encode(errors="replace").decode().split())
    return f"{type(error).__name__}: {text}{place}"
