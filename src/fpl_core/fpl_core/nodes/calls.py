"""Calling services and actions from a thread that may wait, always with a deadline."""

import threading
import time
from collections.abc import Callable
from typing import Any

from fpl_core.errors import UserError

DISCOVERY_S = 5.0


def result_of(future: Any, timeout: float, what: str, check: Callable[[], None] = lambda: None) -> Any:
    """`check` is called while waiting, and may raise to give up."""
    done, deadline = threading.Event(), time.monotonic() + timeout
    future.add_done_callback(lambda _: done.set())
    while not done.wait(0.05) and not future.done():
        check()
        if time.monotonic() > deadline:
            raise UserError(f"{what} did not answer within {timeout:.0f} s. Run `fpl doctor`.")
    return future.result()


def call(client: Any, request: Any, timeout: float = 5.0, check: Callable[[], None] = lambda: None) -> Any:
    """A service's reply. One whose `success` is false is raised with its `message`."""
    if not client.wait_for_service(DISCOVERY_S):
        raise UserError(f"Nothing offers the service {client.srv_name}. Run `fpl doctor`.")
    reply = result_of(client.call_async(request), timeout, client.srv_name, check)
    if not getattr(reply, "success", True):
        raise UserError(reply.message)
    return reply


def send_goal(client: Any, name: str, goal: Any) -> Any:
    """The handle of an accepted goal."""
    if not client.wait_for_server(DISCOVERY_S):
        raise UserError(f"Nothing offers the action {name}. Run `fpl doctor`.")
    handle = result_of(client.send_goal_async(goal), 5.0, name)
    if not handle.accepted:
        raise UserError(f"{name} rejected the goal.")
    return handle
