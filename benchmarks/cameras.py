"""A camera's frame beside a bare `mujoco.Renderer`, and the node's rate with a camera on."""

import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator

import mujoco

from benchmarks.figures import Figure
from panda_control import Panda
from panda_core.model import start_of
from panda_core.scene import Scene

SCENE = "pick_and_place.xml"


def _seconds(draw: Callable[[], object]) -> float:
    started = time.perf_counter()
    for _ in range(10):
        draw()
    return (time.perf_counter() - started) / 10


def _frames(width: int, height: int) -> Figure:
    model = Scene(SCENE).model
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    mujoco.mj_forward(model, data := start_of(model))
    with Panda.simulated(SCENE) as arm, mujoco.Renderer(model, height, width) as renderer:
        renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False

        def draw_bare() -> None:
            renderer.update_scene(data, "wrist")
            renderer.render()

        draws = (lambda: arm.world.camera("wrist", width, height)), draw_bare
        rounds = [[_seconds(draw) for draw in draws] for _ in range(16)][1:]
    ours, bare = (statistics.median(column) for column in zip(*rounds, strict=True))
    detail = f"{ours * 1e3:.2f} ms with depth, against {bare * 1e3:.2f} ms for colour alone"
    return Figure(f"{width}x{height} frame / bare Renderer", ours / bare, detail, at_most=1.2)


def _node() -> Figure:
    from sensor_msgs.msg import Image

    from benchmarks.responder import Responder

    images: list[float] = []
    with Responder("sim_com_node", {"model": SCENE}) as loop:
        loop.node.create_subscription(Image, "wrist/image_raw", lambda _: images.append(0), 2)
        loop.rate(5.0)
        images.clear()
        rate = loop.rate(30.0)
    detail = f"with {len(images) / 30:.1f} frames a second of 320x240"
    return Figure("states a second with a camera on", rate, detail, at_least=990)


def run() -> Iterator[Figure]:
    yield _frames(128, 128)
    if importlib.util.find_spec("rclpy") is None:
        print("the node is not measured: source a native ROS 2 first")
        return
    import rclpy

    rclpy.init()
    try:
        yield _node()
    finally:
        rclpy.try_shutdown()
