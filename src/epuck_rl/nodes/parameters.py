"""Declared settings as ROS parameters."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.context import Context
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from epuck_rl.errors import InputError
from epuck_rl.nodes.network import stay_on_this_machine
from epuck_rl.settings import Settings

ROS_OWN = ("use_sim_time", "start_type_description_service")


def expose(
    node: Node,
    settings: Settings,
    names: Iterable[str] | None = None,
    change: Callable[..., None] | None = None,
) -> None:
    """Show settings as parameters. They are live if `change(**values)` is there to take them.

    `change` refuses a value by raising InputError.
    """
    fields, values = type(settings).model_fields, settings.model_dump(mode="json")
    shown = [name for name in names or fields if not node.has_parameter(name)]
    declared: list[Any] = [
        (
            name,
            _as_parameter(values[name]),
            ParameterDescriptor(
                description=fields[name].description or "",
                read_only=not change,
                dynamic_typing=True,
            ),
        )
        for name in shown
    ]
    node.declare_parameters("", declared, ignore_override=True)

    def check(parameters: list[Parameter]) -> SetParametersResult:
        try:
            if change and (given := {p.name: p.value for p in parameters if p.name in shown}):
                change(**given)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def given_parameters(name: str) -> dict[str, Any]:
    """The parameters and the namespace that the command line gives a node of this name."""
    environment, context = dict(os.environ), Context()
    stay_on_this_machine()  # whether the network may be used is among what is yet to be read
    rclpy.init(args=sys.argv, context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name, context=context, automatically_declare_parameters_from_overrides=True)
    given = {key: node.get_parameter(key).value for key in node.get_parameters_by_prefix("")}
    if node.get_namespace() != "/":
        given["namespace"] = f"{node.get_namespace()}/{given.get('namespace', '')}".rstrip("/")
    node.destroy_node()
    rclpy.shutdown(context=context)
    os.environ.clear()
    os.environ.update(environment)
    return {key: value for key, value in given.items() if key not in ROS_OWN}


def _as_parameter(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | dict) else value
