"""A subscription that takes its type and its QoS from whoever publishes."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


class Follower:
    """Subscribes once a publisher is seen, and again when the publishers change.

    No fixed choice works: a reliable subscriber never matches a best-effort camera, and a
    best-effort one loses nearly every large frame over the default transport.

    Args:
        node: The subscribing node.
        topic: A full topic name.
        types: The `sensor_msgs` types that `callback` takes.
        callback: Gets each message.
        depth: Messages that may wait for the executor.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[type],
        callback: Callable[[Any], None],
        depth: int = 1,
    ) -> None:
        self.topic = topic
        self._node, self._callback, self._depth = node, callback, depth
        self._types = {f"sensor_msgs/msg/{kind.__name__}": kind for kind in types}
        self._subscription: Any = None
        self._terms: tuple[str, bool, bool] | None = None

    def follow(self) -> None:
        """Look at the topic's publishers, and subscribe on terms that all of them meet."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        names = {publisher.topic_type for publisher in publishers} & set(self._types)
        if not names:
            return
        name = self._terms[0] if self._terms and self._terms[0] in names else min(names)
        offers = [publisher.qos_profile for publisher in publishers]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        if (name, reliable, latched) == self._terms:
            return
        self.close()
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(
            self._types[name], self.topic, self._callback, qos
        )
        self._terms = name, reliable, latched
        self._node.get_logger().info(
            f"Reading {self.topic} ({name}, {'reliable' if reliable else 'best effort'})."
        )

    def silence(self) -> str:
        """Explain why nothing arrives, and name the topics that could be meant."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if any(publisher.topic_type in self._types for publisher in publishers):
            return f"{self.topic} has a publisher, and nothing arrives from it"
        others = [
            topic
            for topic, names in self._node.get_topic_names_and_types()
            if set(names) & set(self._types)
            and not topic.startswith(f"{self._node.get_fully_qualified_name()}/")
            and self._node.count_publishers(topic)
        ]
        state = f"carries {publishers[0].topic_type}" if publishers else "has no publisher"
        return f"{self.topic} {state}; topics of the right type: {', '.join(others) or 'none'}"

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._terms = None
