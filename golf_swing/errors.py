from panda_core.errors import PandaError


class CaptureError(PandaError):
    """A file holds no swing that can be analysed. The message says why."""
