"""The node in a closed loop over DDS: lock-step beside a bare ping-pong, then the wall clock."""

import importlib.util
import statistics
import time
from collections.abc import Iterator

from benchmarks.figures import Figure


def run() -> Iterator[Figure]:
    if importlib.util.find_spec("rclpy") is None:
        print("not measured: source a native ROS 2 first")
        return
    import rclpy

    rclpy.init()
    try:
        yield from _lockstep()
        yield from _wall_clock()
    finally:
        rclpy.try_shutdown()


def _lockstep() -> Iterator[Figure]:
    from benchmarks.responder import Responder

    with (
        Responder("sim_com_node", {"lockstep": True}) as ours,
        Responder("benchmarks.ping_pong") as bare,
    ):
        rates = [(ours.rate(1.0), bare.rate(1.0)) for _ in range(15)]
    our_rate, bare_rate = (statistics.median(column) for column in zip(*rates, strict=True))
    detail = f"{our_rate:.0f} against {bare_rate:.0f} round trips a second"
    yield Figure("lock-step / ping-pong", our_rate / bare_rate, detail, at_least=0.9)


def _wall_clock() -> Iterator[Figure]:
    import psutil

    from benchmarks.responder import Responder

    with Responder("sim_com_node") as loop:
        loop.rate(5.0)
        process = psutil.Process(loop.process.pid)
        memory, cpu = process.memory_info().rss, sum(process.cpu_times()[:2])
        start, simulated_start = time.monotonic(), loop.simulated_time
        rate = loop.rate(60.0)
        elapsed = time.monotonic() - start
        factor = (loop.simulated_time - simulated_start) / elapsed
        load = (sum(process.cpu_times()[:2]) - cpu) / elapsed
        growth = (process.memory_info().rss - memory) / 2**20
    detail = f"{rate:.1f} states a second, {load:.0%} of a core"
    yield Figure("real-time factor over a minute", factor, detail, at_least=0.99, at_most=1.001)
    yield Figure("memory growth in that minute, MB", growth, f"of {memory / 2**20:.0f}", at_most=1)
