"""The admin of a namespace may not write a Subscription's status."""

from types import SimpleNamespace

import pytest

from kubectl_olm.cluster.client import ForbiddenError
from kubectl_olm.model.objects import Object
from kubectl_olm.targets.olmv0.approve import approver
from kubectl_olm.targets.olmv0.approve.moves import Write
from kubectl_olm.targets.olmv0.approve.policy import ApprovalPolicy
from tests.diagnose import states


@pytest.mark.parametrize(("approval", "gives_up"), [("Automatic", False), ("Manual", True)])
def test_a_denied_write_ends_the_wait_only_where_olm_needs_it(monkeypatch, approval, gives_up):
    def deny(*_, **__):
        raise ForbiddenError("forbidden", "ada may not patch subscriptions/status")

    subscription = states.subscription(installPlanApproval=approval)
    monkeypatch.setattr(approver, "next_move", lambda *_: Write("", Object(subscription), status={"a": "b"}))
    policy = ApprovalPolicy("forge", {})
    waiting = approver.Approver(policy, SimpleNamespace(cluster=SimpleNamespace(patch=deny)), print)
    assert waiting.advance(states.cluster(subscription)) is not None
    assert bool(waiting.given_up) == gives_up
