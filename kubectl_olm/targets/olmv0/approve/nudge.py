"""When to wake OLM, by a write to a Subscription's status that changes only its time."""

import time

from kubectl_olm.cluster.failures import StaleError
from kubectl_olm.diagnose.clock import timestamp_now
from kubectl_olm.errors import OlmError
from kubectl_olm.model.objects import Subscription
from kubectl_olm.model.state import Query
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.targets.olmv0.diagnose.unpacking import unpacked_images

_SILENT_SECONDS = 5.0


class Nudger:
    """Wakes OLM when it has been silent, and as soon as one of these bundle images is unpacked.

    By itself, OLM looks at its unpack Jobs only every five seconds.
    """

    def __init__(self, runtime: Runtime, images: set[str]) -> None:
        self._runtime, self._packed = runtime, images
        self._silent_since = time.monotonic()

    def nudge_if_due(self, waiting: Subscription | None) -> None:
        """`waiting` is the Subscription that OLM has to resolve, if the wait is for that."""
        if not waiting:
            self._silent_since = time.monotonic()
            return
        unpacked, status = self._newly_unpacked(waiting), updated_now()
        is_due = unpacked or time.monotonic() - self._silent_since > _SILENT_SECONDS
        # The time is in whole seconds, and nobody hears of a write that changes nothing.
        if is_due and status["lastUpdated"] != waiting.text("status", "lastUpdated"):
            self._silent_since = time.monotonic()
            try:
                self._runtime.cluster.patch(waiting.manifest, {"status": status}, subresource="status")
            except StaleError:
                return  # OLM has just written, and may not yet have seen the Job.
            except OlmError:
                pass  # A nudge only hurries OLM, so its refusal stops nothing.
            self._packed -= unpacked

    def _newly_unpacked(self, subscription: Subscription) -> set[str]:
        if not (self._packed and subscription.condition("BundleUnpacking")):
            return set()
        jobs = self._runtime.read([Query("Job", subscription.catalog_namespace)])
        return self._packed & unpacked_images(jobs, subscription.catalog_namespace)


def updated_now() -> dict[str, str]:
    return {"lastUpdated": timestamp_now()}
