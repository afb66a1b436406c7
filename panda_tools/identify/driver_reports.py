"""Listens on ROS to where a real arm's driver wants the joints to be."""

from contextlib import AbstractContextManager
from typing import Any

from sensor_msgs.msg import JointState

from panda_core import topics
from panda_core.bags import Message
from panda_tools.demo.listening import listening
from panda_tools.demo.recording import time_ns_of


def hearing_the_driver(namespace: str, heard: list[Message]) -> AbstractContextManager[None]:
    def keep(topic: str, content: Any) -> None:
        heard.append(Message(topic, time_ns_of(topic, content), content))

    return listening(namespace, {topics.DESIRED: JointState}, keep, raw=True)
