"""A graph description as launch_ros actions, for the files in `launch/`."""

from collections.abc import Sequence
from typing import Any

from launch.actions import OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from skillweave.graph.environment import NODE_ENVIRONMENT, ros_environment
from skillweave.graph.node_spec import NodeSpec
from skillweave_core.ros.discovery import claim_namespace
from skillweave_core.ros.namespace import current_namespace


def launch_actions(nodes: Sequence[NodeSpec], python: str) -> list[Any]:
    environment = ros_environment() | NODE_ENVIRONMENT
    claim = claim_namespace()
    release = OpaqueFunction(function=lambda _: claim.close())
    return [
        RegisterEventHandler(OnShutdown(on_shutdown=[release])),
        *(
            Node(
                name=node.name,
                namespace=current_namespace(),
                exec_name=node.name,
                executable=python,
                arguments=["-P", "-m", node.module, *node.arguments],
                parameters=[
                    {k: ParameterValue(v, value_type=type(v)) for k, v in node.parameters.items()}
                ],
                additional_env=environment,
                output="screen",
                on_exit=Shutdown(),
            )
            for node in nodes
        ),
    ]
