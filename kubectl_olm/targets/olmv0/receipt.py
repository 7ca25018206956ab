"""Tells when OLM has resolved a namespace afresh.

One resolution takes seconds, and acts to its end on what it read at its start. So a write of ours can come
with a harmless condition, which OLM takes off when a resolution ends.
"""

import time
from collections.abc import Iterable

from kubectl_olm.model.objects import Manifest, Subscription

_SECONDS_TO_CONFIRM = 45.0  # In a crowded namespace, one resolution takes up to ten.
_TYPE, _REASON = "ResolutionFailed", "ChangedByKubectlOlm"


def receipt_request(subscription: Subscription) -> Manifest:
    """The patch of its status."""
    others = [found for found in subscription.items("status", "conditions") if found.get("type") != _TYPE]
    return {"conditions": [*others, {"type": _TYPE, "status": "False", "reason": _REASON}]}


def awaits_receipt(subscriptions: Iterable[Subscription], asked_at: float) -> bool:
    """Whether OLM has yet to take the condition off one of them, and there is still hope that it will."""
    return time.monotonic() - asked_at < _SECONDS_TO_CONFIRM and any(
        (subscription.condition(_TYPE, "False") or {}).get("reason") == _REASON
        for subscription in subscriptions
    )
