"""Calls a driver's services and actions, as work that waits without a thread."""

from panda_bridge.driver.interface import Driver
from panda_bridge.driver.profiles import Endpoint
from panda_control.hardware.requests import Clock, Coroutine, Reply, until
from panda_core.errors import CommandError


def reach(driver: Driver, endpoint: Endpoint, seconds: float, clock: Clock) -> Coroutine[None]:
    """Wait for a service or an action to be there. A CommandError says why it is not."""
    if not driver.knows(endpoint):
        raise CommandError(f"{endpoint.name} needs {endpoint.type}, which is not installed")
    if not (yield from until(lambda: driver.serves(endpoint), seconds, clock)):
        raise CommandError(f"{endpoint.name} is not served; check that the driver runs")


def call(
    driver: Driver, endpoint: Endpoint, seconds: float, clock: Clock, **fields: object
) -> Coroutine[Reply]:
    yield from reach(driver, endpoint, seconds, clock)
    request = driver.call(endpoint, **fields)
    yield from until(lambda: request.answer, seconds, clock)
    if not request.answer:
        request.cancel()
        raise CommandError(f"{endpoint.name} does not answer; check that the driver runs")
    return request.answer
