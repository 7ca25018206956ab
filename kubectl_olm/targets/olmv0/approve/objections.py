"""What the cluster has against an approval that the policy allows."""

from collections.abc import Collection, Iterator

from kubectl_olm.cluster.failures import Action, not_permitted
from kubectl_olm.cluster.kinds import resource_of
from kubectl_olm.model.objects import Csv, InstallPlan, Subscription
from kubectl_olm.model.state import ClusterState
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.targets.olmv0 import hold
from kubectl_olm.targets.olmv0.approve.moves import GiveUp
from kubectl_olm.targets.olmv0.approve.policy import ApprovalPolicy
from kubectl_olm.targets.olmv0.foreign import copy_refusal
from kubectl_olm.targets.olmv0.progress import progress_of
from kubectl_olm.targets.olmv0.review import refusals_of


def objections(
    plan: InstallPlan, names: Collection[str], state: ClusterState, policy: ApprovalPolicy, runtime: Runtime
) -> Iterator[GiveUp]:
    """Yield what stops these CSVs of the plan: a right that we lack, or an object in the way."""
    subscriptions = {s.current_csv: s for s in state.subscriptions(plan.namespace) if s.current_csv in names}
    for name, subscription in subscriptions.items():
        if _may_not_hold(subscription, state):
            denial = not_permitted(Action("list", resource_of(hold.KIND), plan.namespace))
            yield GiveUp(subscription.package, denial)
        goal = policy.goals.get(subscription.package)
        if goal and goal.shown is None:  # `install` has looked for copies along with its plan.
            found = runtime.cluster.list(Csv.KIND, plan.namespace, fields=f"metadata.name={name}")
            errors = (copy_refusal(Csv(manifest)) for manifest in found)
            yield from (GiveUp(subscription.package, error) for error in errors if error)
    for name, error in refusals_of(plan, names, state, runtime, policy.guarded):
        yield GiveUp(subscriptions[name].package if name in subscriptions else "", error)


def _may_not_hold(subscription: Subscription, state: ClusterState) -> bool:
    """Say whether its config needs OLM held back, by an OperatorCondition that we may not read."""
    csv = hold.KIND in state.unread and subscription.config and progress_of(subscription, state).csv
    return bool(csv and not state.find(hold.KIND, csv.namespace, csv.name))
