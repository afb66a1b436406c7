"""Keeps a node alive when a request or a message causes an exception that nobody foresaw.

The control loops and the stops are left out on purpose. A node that cannot drive or
stop its arm must end, since the simulator, the bridge or the guard then stops the arm in its place.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node

from panda_core.errors import cause_of
from panda_core.ros.diagnostics import Complaints, Diagnostics, Status


class FailedStopError(Exception):
    """It ends the node, wherever it is raised."""


@contextlib.contextmanager
def stopping() -> Iterator[None]:
    """Encloses a stop of the arm, whose failure the node must not survive."""
    try:
        yield
    except Exception as error:
        raise FailedStopError("the arm could not be stopped") from error


def surviving(name: str, work: Callable[..., object], complaints: Complaints) -> Callable:
    """Wrap `work`, so that an exception from it is only complained of."""

    def call(*arguments: object) -> None:
        try:
            work(*arguments)
        except Exception as error:
            _survive(name, error, complaints)

    return call


class SturdyNode(Node):
    """A node that outlives exceptions in its services and subscriptions, rclpy's own included."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.complaints = Complaints(self)

    def report_status(
        self, report: Callable[[], Status], counters: Iterable[str] = ()
    ) -> Diagnostics:
        """Start the node's diagnostics, which then count its faults too."""
        self.complaints = diagnostics = Diagnostics(self, report, counters)
        return diagnostics

    def create_subscription(
        self, kind: type, topic: str, callback: Callable, *arguments: Any, **options: Any
    ) -> Any:
        def take(message: Any) -> None:
            try:
                callback(message)
            except Exception as error:
                _survive(f"a message on {topic}", error, self.complaints)

        return super().create_subscription(kind, topic, take, *arguments, **options)

    def create_service(self, kind: type, name: str, callback: Callable, **options: Any) -> Any:
        async def respond(request: Any, response: Any) -> Any:
            try:
                reply = callback(request, response)
                return await reply if inspect.isawaitable(reply) else reply
            except Exception as error:
                _survive(name.removeprefix("~/"), error, self.complaints)
                _mark_failed(request, response, cause_of(error))
                return response

        return super().create_service(kind, name, respond, **options)


def _survive(name: str, error: Exception, complaints: Complaints) -> None:
    if isinstance(error, FailedStopError) or not rclpy.ok():
        raise error
    complaints.complain("faults", f"{name} failed: {cause_of(error)}")


def _mark_failed(request: Any, response: Any, cause: str) -> None:
    """Each family of services has its own fields for that, and some have none."""
    refusal = SetParametersResult(successful=False, reason=cause)
    result = getattr(response, "result", None)
    if hasattr(response, "results"):  # The parameters that have their result were set.
        response.results += [refusal] * (len(request.parameters) - len(response.results))
    elif isinstance(result, SetParametersResult):
        response.result = refusal
    elif hasattr(result, "RESULT_OPERATION_FAILED"):
        response.result.result = response.result.RESULT_OPERATION_FAILED
        response.result.error_message = cause
    elif hasattr(response, "error_code"):
        response.error_code.val = response.error_code.FAILURE
        _set_present(response.error_code, message=cause)
    else:
        _set_present(response, success=False, ok=False, message=cause, error=cause)


def _set_present(reply: Any, **fields: object) -> None:
    for name in fields.keys() & reply.get_fields_and_field_types():
        setattr(reply, name, fields[name])
