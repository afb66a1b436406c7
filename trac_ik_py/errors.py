"""What this package raises. A pose that cannot be reached is a result, never an error."""


class TracIKError(ValueError):
    """Base class of every error of this package."""


class UrdfError(TracIKError):
    """The robot description cannot be read, or is not a kinematic tree."""


class ChainError(TracIKError):
    """The joints between two links do not make a chain that can be solved."""


class UnknownLinkError(ChainError):
    """The robot has no link of that name."""


class InputError(TracIKError):
    """A pose, configuration, bound or setting is not valid."""
