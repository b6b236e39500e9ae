"""Subscriptions that are as reliable as their publishers allow.

With stock settings, Fast DDS drops most large images on their way to a best-effort subscription.
But a reliable one hears nothing from a best-effort publisher, and none can change its kind.
"""

from collections.abc import Callable

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from skillweave_core.ros.conversions import message_class

MATCH_EVERY_S = 0.25


def matching_qos(node: Node, topic: str, depth: int) -> QoSProfile:
    """For the publishers known so far. Reliable while there are none, as most are."""
    offered = {info.qos_profile.reliability for info in node.get_publishers_info_by_topic(topic)}
    is_reliable = ReliabilityPolicy.BEST_EFFORT not in offered
    reliability = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability)


class SensorSubscription:
    """Call `match_publishers` every `MATCH_EVERY_S`, since publishers come and go."""

    def __init__(
        self,
        node: Node,
        kind: str,
        topic: str,
        take: Callable[..., None],
        depth: int,
        raw: bool = False,
    ) -> None:
        def subscribe(qos: QoSProfile) -> Subscription:
            # Each event handler would slow every spin.
            no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
            return node.create_subscription(
                message_class(kind), topic, take, qos, event_callbacks=no_events, raw=raw
            )

        self._node, self._topic, self._subscribe = node, topic, subscribe
        self.current = subscribe(matching_qos(node, topic, depth))

    def match_publishers(self) -> None:
        qos = self.current.qos_profile
        if (
            offered := matching_qos(self._node, self._topic, qos.depth)
        ).reliability != qos.reliability:
            self._node.destroy_subscription(self.current)
            self.current = self._subscribe(offered)
