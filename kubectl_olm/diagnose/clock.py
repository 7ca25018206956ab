"""How long a healthy run may look ill, and what time it is, here and according to the objects."""

from collections.abc import Iterable
from datetime import UTC, datetime

from kubectl_olm.model.objects import Object

PASSING = 8.0  # OLM's loops overwrite each other for a few seconds.
NEXT_TRY = 11.0  # The kubelet tries a pull or a container again after ten.
RETRYING = 60.0  # OLM retries a step of a plan, or reloads a catalog.
STARTING = 240.0  # A pod pulls its image and starts.


def seconds(timestamp: object) -> float:
    """Since the epoch, or 0 for what is no timestamp."""
    try:
        moment = datetime.fromisoformat(str(timestamp))
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def timestamp_now() -> str:
    """Return our own time, as Kubernetes writes one."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def created(obj: Object) -> float:
    return seconds(obj.text("metadata", "creationTimestamp"))


def last_change(obj: Object) -> float:
    stamps = [
        obj.text("metadata", "creationTimestamp"),
        obj.text("lastTimestamp"),
        obj.text("status", "startTime"),
        obj.text("status", "lastUpdated"),
        obj.text("status", "lastUpdateTime"),
        obj.text("status", "connectionState", "lastConnect"),
        *(condition.get("lastTransitionTime") for condition in obj.items("status", "conditions")),
    ]
    return max(map(seconds, filter(None, stamps)), default=0)


def latest(objects: Iterable[Object]) -> float:
    """The newest timestamp. The true time is no earlier, so an age counted from it is a lower bound."""
    return max(map(last_change, objects), default=0)
