"""Runs moves on any `Panda`, and keeps what `panda-identify` needs of them as a bag."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from operator import attrgetter

import numpy as np
from tqdm import tqdm

from panda_control import Panda
from panda_control.client.log import Log
from panda_control.client.plan import Plan
from panda_core import topics
from panda_core.bag_messages import header_at, packed, packed_command
from panda_core.bags import Message, NewBag
from panda_core.scene.announcement import Announcement


def collect(arm: Panda, plans: Sequence[Plan], bag: NewBag, ros_namespace: str | None) -> None:
    """The bag has what was done, even if a move fails. `ros_namespace` is None without ROS."""
    scene, heard = arm.world.scene, list[Message]()
    (name,) = (each.name for each in scene.arms if each.robot.joints == arm.robot.joints)
    news = Announcement(
        "", "", 0, True, name * bool(scene.namespaces), scene.description(), arm.is_real
    )
    arm.enable_torque(False)  # A real driver's own loop is the safest, and its law is known.
    log = arm.log()
    try:
        with log, ExitStack() as opened:
            if arm.is_real and ros_namespace is not None:
                from panda_tools.identify.driver_reports import hearing_the_driver

                opened.enter_context(hearing_the_driver(ros_namespace, heard))
            for plan in tqdm(plans, "moving", unit=" moves", disable=None):
                arm.execute(plan)
    finally:
        messages = sorted([*_messages(log, arm, news), *heard], key=attrgetter("time_ns"))
        bag.write(each._replace(topic=topics.of_arm(news.arm, each.topic)) for each in messages)
        bag.close()


def _messages(log: Log, arm: Panda, news: Announcement) -> Iterator[Message]:
    times, names = np.rint(log.time * 1e9).astype(np.int64).tolist(), list(arm.robot.joints)
    yield packed(topics.SCENE, times[0], news.text())
    rows = zip(times, log.q, log.dq, log.tau, log.tau_command, strict=True)
    for time_ns, *state, command in rows:
        yield packed(topics.STATES, time_ns, header_at(time_ns), names, *state)
        if np.isfinite(command[0]):
            yield packed_command(time_ns, command)
