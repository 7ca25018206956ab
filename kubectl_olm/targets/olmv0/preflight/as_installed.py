"""The state of a cluster in which locked operators run, so that the next move can be planned from it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kubectl_olm.fbc.csv import PROPERTIES_ANNOTATION
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.objects import PIN_ANNOTATION, Csv, Manifest, Object, Subscription
from kubectl_olm.model.request import Pin, Request
from kubectl_olm.model.state import ClusterState
from kubectl_olm.targets.olmv0.model import Operator
from kubectl_olm.targets.olmv0.plan.setup import set_up


def as_installed(request: Request, lock: Lock, state: ClusterState) -> ClusterState:
    setups = [set_up(request, lock, namespace, state) for namespace in lock.namespaces]
    operators = [operator for setup in setups for operator in setup.operators]
    gone = set(_replaced(operators, state))
    kept = (manifest for manifest in state.objects if str(Object(manifest)) not in gone)
    return replace(
        state, objects=(*kept, *(manifest for operator in operators for manifest in _objects(operator)))
    )


def _replaced(operators: Iterable[Operator], state: ClusterState) -> Iterator[str]:
    for locked in (operator.locked for operator in operators):
        for subscription in state.subscriptions(locked.namespace):
            if subscription.package == locked.package:
                yield str(subscription)
                yield from (
                    f"{Csv.KIND}/{subscription.namespace}/{n}"
                    for n in (subscription.installed_csv, subscription.current_csv)
                )


def _objects(operator: Operator) -> Iterator[Manifest]:
    locked, bundle = operator.locked, operator.locked.bundle

    def manifest(kind: str, name: str, annotations: Manifest, **body: Manifest) -> Manifest:
        metadata = {"name": name, "namespace": locked.namespace, "annotations": annotations}
        return {"apiVersion": "operators.coreos.com/v1alpha1", "kind": kind, "metadata": metadata, **body}

    spec = {
        "name": locked.package,
        "channel": locked.channel,
        "source": locked.catalog.name,
        "sourceNamespace": locked.catalog.namespace or locked.namespace,
        "installPlanApproval": "Manual" if operator.pin is Pin.PLAN else "Automatic",
    }
    name, pin = operator.subscription or locked.package, {PIN_ANNOTATION: operator.pin.value}
    yield manifest(Subscription.KIND, name, pin, spec=spec, status={"installedCSV": bundle.name})
    properties = {PROPERTIES_ANNOTATION: json.dumps({"properties": [p._asdict() for p in bundle.properties]})}
    about = {"version": bundle.version.text, "minKubeVersion": bundle.metadata.min_kube_version}
    yield manifest(Csv.KIND, bundle.name, properties, spec=about)
