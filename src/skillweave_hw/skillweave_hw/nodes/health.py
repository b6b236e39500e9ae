"""A node's line on /diagnostics."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from skillweave_core.ros import names
from skillweave_core.ros.conversions import LIVE_MESSAGES
from skillweave_core.ros.node import TaskNode


class Health:
    def __init__(self, node: TaskNode) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, names.DIAGNOSTICS, 5)

    def publish(self, level: bytes, summary: str, measurements: dict[str, float]) -> None:
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_name(),
            message=summary,
            hardware_id=self._node.robot.name,
            values=[KeyValue(key=key, value=f"{value:.2f}") for key, value in measurements.items()],
        )
        header = LIVE_MESSAGES.header(self._node.now())
        self._publisher.publish(DiagnosticArray(header=header, status=[status]))
