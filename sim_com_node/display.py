"""The viewer's process: draws a copy of the model in the poses that `viewer.Viewer` sends."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

import mujoco

from panda_core.meshes.dressing import add_visual_meshes
from panda_core.model import load_spec

_FRAME_PERIOD = 1 / 60


def _frames(connection: Connection, model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[None]:
    """Pose `data` for each frame, until the simulator is gone."""
    with contextlib.suppress(EOFError, OSError):
        while True:
            connection.send_bytes(b"")
            data.time, data.qpos[:] = connection.recv()
            mujoco.mj_fwdPosition(model, data)
            yield
            time.sleep(_FRAME_PERIOD)


def _show_in_window(model: mujoco.MjModel, data: mujoco.MjData, frames: Iterator[None]) -> None:
    from mujoco import viewer

    with viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False) as window:
        with window.lock():
            mujoco.mjv_defaultFreeCamera(model, window.cam)
        for _ in frames:
            if not window.is_running():
                break
            window.sync(state_only=True)


def _show_on_web(
    model: mujoco.MjModel, data: mujoco.MjData, frames: Iterator[None], port: int
) -> None:
    from mujoco.studio import launch_web, viewer_protocol

    # Without `private`, it would listen on every interface.
    config = viewer_protocol.ViewerConfig(
        title="panda_mujoco", gfx="web", private=True, http_port=port
    )
    with launch_web.launch(config) as page:
        for _ in frames:
            if not page.is_running():
                break
            page.sync(model, data)


def show(
    kind: str, model: mujoco.MjModel, data: mujoco.MjData, frames: Iterator[None], port: int = 0
) -> None:
    """Show `data` after each of `frames`, in a `window` or on the `web`."""
    if kind == "web":
        _show_on_web(model, data, frames, port)
    else:
        _show_in_window(model, data, frames)


def main() -> None:
    descriptor, kind, port = sys.argv[1:]
    os.nice(10)  # On a busy machine, physics and control come first.
    connection = Connection(int(descriptor))
    spec = load_spec(os.fsdecode(connection.recv_bytes()))
    add_visual_meshes(spec)
    model = spec.compile()
    data = mujoco.MjData(model)
    show(kind, model, data, _frames(connection, model, data), int(port))


if __name__ == "__main__":
    main()
