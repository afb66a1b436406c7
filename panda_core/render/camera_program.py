"""The process behind `Photographer`. It answers each shot with a frame, or with why it cannot."""

import contextlib
import os
import sys
from multiprocessing.connection import Connection

from panda_core.errors import PandaError
from panda_core.render.graphics import offscreen_environment


def _serve(connection: Connection, fine: bool) -> None:
    import mujoco
    import numpy as np

    from panda_core.meshes.dressing import add_visual_meshes
    from panda_core.model import set_pose
    from panda_core.render.camera import Painter

    painter = None
    while True:
        scene, pose, *view = connection.recv()
        if scene:
            if painter:
                painter.close()
            model = scene.spec.compile() if fine and add_visual_meshes(scene.spec) else scene.model
            painter, data = Painter(model, fine), mujoco.MjData(model)
        assert painter
        set_pose(model, data, np.array(pose))
        rgb, depth, intrinsics, place = painter.draw(data, *view)
        # Plain values, since the caller's NumPy may be another version.
        connection.send((rgb.tobytes(), depth.tobytes(), intrinsics.tolist(), place.tolist()))


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    # Chosen here, as an emulated caller cannot see this machine's libraries.
    os.environ.update(offscreen_environment())
    os.nice(10)  # On a busy machine, physics and control come first.
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            _serve(connection, sys.argv[2] == "fine")
        except (EOFError, ConnectionError):
            raise
        except PandaError as error:
            connection.send(str(error))
        except Exception as error:  # Each of MuJoCo's ways to draw fails with errors of its own.
            connection.send(f"{error}. With no display, install libosmesa6")


if __name__ == "__main__":
    main()
