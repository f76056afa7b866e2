"""Topics that are read in bulk and undecoded, which is several times cheaper than callbacks."""

from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

DEPTH = 5000


class Taps(Node):
    """A hidden node that no executor spins. Messages wait in the middleware until taken."""

    def __init__(self, owner: Node) -> None:
        super().__init__(
            f"_{owner.get_name()}_taps",
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._sampled: dict[str, Tap | None] = {}

    def sample(self, kind: type, topic: str, depth: int, most: int) -> list[Any]:
        """The new messages, decoded; of too many, an even choice that has the newest."""
        tap = self._sampled[topic] = self._sampled.get(topic) or self.tap(kind, topic, depth)
        waiting = [data for data, _ in tap.take()] if tap else []
        chosen = waiting[:: -1 - max(len(waiting) - 1, 0) // most][::-1]
        return [deserialize_message(data, kind) for data in chosen]

    def tap(self, kind: type, topic: str, depth: int = DEPTH) -> "Tap | None":
        """As reliably as the topic's publishers allow; None while there are none."""
        offers = [info.qos_profile for info in self.get_publishers_info_by_topic(topic)]
        if not offers:
            return None
        qos = QoSProfile(depth=depth)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return Tap(self.create_subscription(kind, topic, lambda _: None, qos, raw=True))


class Tap:
    def __init__(self, subscription: Any) -> None:
        self._handle, self._kind = subscription.handle, subscription.msg_type
        self.latched = subscription.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    def take(self) -> Iterator[tuple[bytes, dict[str, int]]]:
        """Each waiting message's CDR bytes, with its `source_` and `received_timestamp`."""
        take, kind = self._handle.take_message, self._kind
        return iter(lambda: take(kind, True), None)
