"""The text on `panda/scene_description`: an MJCF, after a comment that says whose it is."""

import functools
import json
from collections.abc import Sequence
from typing import NamedTuple

from panda_core.errors import ModelError
from panda_core.scene.attachments import Attachment
from panda_core.scene.scene import Scene

_OPENING, _CLOSING = "<!-- ", " -->\n"


class Announcement(NamedTuple):
    owner: str
    """The whole name of the simulator's or the bridge's node."""
    run: str
    """It is new each time that this node starts. The arms stay the same throughout a run."""
    revision: int
    is_original: bool
    """Whether its objects are those of its file."""
    arm: str
    """Which of several arms has the topics of this namespace, if any."""
    description: str
    is_real: bool = False
    """Whether it is the bridge's."""
    attachments: Sequence[Attachment] = ()
    """What the planners are told that the arms hold."""

    @classmethod
    def read(cls, text: str) -> "Announcement":
        head, _, description = text.partition(_CLOSING)
        try:
            news = cls(**json.loads(head.removeprefix(_OPENING)), description=description)
            attachments = (
                Attachment(name, arm, tuple(position), tuple(quaternion))
                for name, arm, position, quaternion in news.attachments
            )
            return news._replace(attachments=tuple(attachments))
        except (TypeError, ValueError):
            raise ModelError("the published scene is not from our simulator or bridge") from None

    def text(self) -> str:
        head = {name: value for name, value in self._asdict().items() if name != "description"}
        return f"{_OPENING}{json.dumps(head)}{_CLOSING}{self.description}"

    def scene(self) -> Scene:
        return functools.reduce(Scene.attached, self.attachments, Scene.described(self.description))
