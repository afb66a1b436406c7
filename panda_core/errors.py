"""The errors that a user can cause and mend."""


class PandaError(Exception):
    """Base of this project's errors. The message names the cause and what is allowed."""


class ParameterError(PandaError, ValueError):
    """A parameter has the wrong type or lies outside its range."""


class ModelError(PandaError):
    """A model file cannot be read, or lacks what was asked for."""


class UnknownNameError(ModelError):
    """A scene has no part of the name that was asked for."""


class CommandError(PandaError, ValueError):
    """A command or request was refused whole, and changed nothing."""
