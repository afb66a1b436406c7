"""The process behind `Photographer`. It answers each request, or says in a text why it cannot."""

import contextlib
import os
import sys
from multiprocessing.connection import Connection

from panda_core.errors import PandaError
from panda_core.render.graphics import no_opengl


def _serve(connection: Connection) -> None:
    try:
        import mujoco  # noqa: F401
    except Exception as error:  # It loads the OpenGL that MUJOCO_GL names.
        raise no_opengl(error) from None
    from panda_core.render.photographer import Reel
    from panda_core.render.studio import Studio, write_video

    request, studio = connection.recv(), Studio()
    if not isinstance(request, Reel):
        os.nice(10)  # On a busy machine, physics and control come before cameras.
    while True:
        if isinstance(request, Reel):
            write_video(request, connection.poll)  # All that can arrive now is the caller's end.
            connection.send(None)
        else:
            connection.send(studio.shoot(*request))
        request = connection.recv()


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            _serve(connection)
        except (PandaError, ValueError) as error:  # MuJoCo's compiler raises the latter.
            connection.send(str(error))


if __name__ == "__main__":
    main()
