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
        def subscribe(reliability: ReliabilityPolicy) -> Subscription:
            # Each event handler would slow every spin.
            no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
            qos = QoSProfile(depth=depth, reliability=reliability)
            return node.create_subscription(
                message_class(kind), topic, take, qos, event_callbacks=no_events, raw=raw
            )

        self._node, self._topic, self._subscribe = node, topic, subscribe
        self.current = subscribe(self._offered())

    def match_publishers(self) -> None:
        if (offered := self._offered()) != self.current.qos_profile.reliability:
            self._node.destroy_subscription(self.current)
            self.current = self._subscribe(offered)

    def _offered(self) -> ReliabilityPolicy:
        """Reliable also while there is no publisher, as most are."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        if any(p.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for p in publishers):
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE
