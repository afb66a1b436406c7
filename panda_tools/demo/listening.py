"""Takes in a namespace's topics in the background, while the program does something else."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial

from panda_control.client.backends.ros.connection import Connection

_QUEUE = 20_000
_PATIENCE = 240.0
_QUIET_TIME = 0.3


@contextmanager
def listening(
    namespace: str,
    topics: Mapping[str, type],
    keep: Callable[[str, object], None],
    raw: bool = False,
) -> Iterator[None]:
    """Calls `keep(topic, message)` from a thread. It starts once every topic has a publisher.

    On leaving, it takes in what is still queued, and so the topics must have fallen quiet.
    """
    with closing(Connection(namespace, _PATIENCE)) as connection:
        node, done = connection.node, threading.Event()
        heard = threading.Event()

        def hear(topic: str, message: object) -> None:
            keep(topic, message)
            heard.set()

        for topic, kind in topics.items():
            node.create_subscription(kind, topic, partial(hear, topic), _QUEUE, raw=raw)
        for topic in topics:
            connection.require(
                partial(node.count_publishers, node.resolve_topic_name(topic)), topic
            )
        thread = threading.Thread(target=connection.spin_until, args=(done.is_set, float("inf")))
        thread.start()
        try:
            yield
            while heard.is_set():
                heard.clear()
                done.wait(_QUIET_TIME)
        finally:
            done.set()
            thread.join()
