"""How a node on a robot takes requests, and gives its part of a checkpoint."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from epuck_rl.nodes.base import RunNode
from epuck_rl.nodes.messages import LATEST, fields_of, status_of
from epuck_rl.records import Request

SNAPSHOTS = "mdp/snapshot"


def take_requests(
    node: RunNode[Any], parts: Mapping[str, Any], carry_out: Callable[[Request], None]
) -> None:
    """Pass on each request once. `parts` are restored now, and sent in for every checkpoint.

    Each part's `state_dict` is a mapping of flat sequences of numbers.
    """
    for name in parts.keys() & node.run.checkpoint.keys():
        parts[name].load_state_dict(node.run.checkpoint[name])
    publisher = node.create_publisher(DiagnosticArray, SNAPSHOTS, LATEST)
    last = (-1, -1)

    def receive(request: Request) -> None:
        nonlocal last
        if (request.stamp, request.number) <= last:
            return
        last = request.stamp, request.number
        if request.kind == "checkpoint":
            statuses = [_snapshot(name, part, request) for name, part in parts.items()]
            publisher.publish(DiagnosticArray(status=statuses))
        else:
            carry_out(request)

    node.listen_for_records(Request, "mdp/request", receive)


def _snapshot(name: str, part: Any, request: Request) -> DiagnosticStatus:
    state = {
        key: values.tolist() if isinstance(values, np.ndarray) else values
        for key, values in part.state_dict().items()
    }
    status = status_of(name, {key: " ".join(map(str, values)) for key, values in state.items()})
    status.message = str(request.number)
    return status


def read_snapshots(message: DiagnosticArray, request: Request) -> dict[str, Any]:
    """The state of each part in a message, if it answers this request."""
    return {
        status.name: {
            key: list(map(_number, text.split())) for key, text in fields_of(status).items()
        }
        for status in message.status
        if status.message == str(request.number)
    }


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else float(text)
