"""Reads what `list` and `doctor` judge."""

import time
from dataclasses import replace
from functools import partial

from kubectl_olm.diagnose.installed import Installed
from kubectl_olm.model.report import Notice
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.plan.installed import not_installed
from kubectl_olm.targets import Diagnosis
from kubectl_olm.targets.olmv0.diagnose.csvs import api_service_names
from kubectl_olm.targets.olmv0.diagnose.findings import audit
from kubectl_olm.targets.olmv0.diagnose.inventory import inventory
from kubectl_olm.targets.olmv0.diagnose.silence import CONTROLLERS
from kubectl_olm.targets.olmv0.read import StateReader


def installed(reader: StateReader, namespace: str) -> list[Installed]:
    namespaces = [namespace] if namespace else None
    state = reader.read(namespaces, workloads=True)
    homes = namespaces or state.operator_namespaces
    served = reader.served_catalogs(state, homes) if state.subscriptions() else []
    return list(inventory(state, [*reader.runtime.given_catalogs, *served], namespaces))


def diagnosis(reader: StateReader, namespace: str, package: str) -> Diagnosis:
    state = _read_for_doctor(reader, namespace)
    asked = [namespace] if namespace else None
    if package:
        rows = list(inventory(state, (), asked))
        asked = sorted({row.namespace for row in rows if row.package == package})
        if not asked:
            raise not_installed(package, (row.package for row in rows), namespace)
    namespaces = asked or state.operator_namespaces
    catalogs = reader.catalogs_of_olm(state, namespaces)
    findings = audit(state, catalogs, asked)
    subscriptions = [subscription for name in namespaces for subscription in state.subscriptions(name)]
    if not (catalogs or state.live) and not all(s.manifest.get("status") for s in subscriptions):
        message = (
            "packages and channels are not checked: a Subscription has no status, and there is no --catalog"
        )
        reader.runtime.warn(Notice("no-catalog", message))
    own = [finding for finding in findings if not package or finding.package in ("", package)]
    return Diagnosis(state, own, bool(subscriptions or state.csvs(namespace or None)))


def _read_for_doctor(reader: StateReader, namespace: str) -> ClusterState:
    """All that a wait reads, and what would cost too much to read at every look."""
    if not reader.runtime.online:
        return reader.runtime.read()
    from kubectl_olm.cluster.parallel import meanwhile

    of_olm = [Query("Deployment", None, fields=f"metadata.name={name}") for name in CONTROLLERS]
    controllers = meanwhile(partial(reader.runtime.read, of_olm))
    state = reader.read([namespace] if namespace else None, workloads=True, everywhere=True)
    glimpsed = frozenset(state.operator_namespaces) - {namespace} if namespace else frozenset()
    queries = []
    for csv in (csv for csv in state.csvs(namespace or None) if csv.phase != "Succeeded"):
        queries.append(Query("OperatorCondition", csv.namespace, name=csv.name))
        queries += [Query("APIService", None, name=name) for name in api_service_names(csv)]
    down = {source.namespace for source in state.catalog_sources() if source.connection != "READY"}
    if namespace:  # A global catalog's fix depends on the Pod Security of its namespace.
        queries += [Query("Namespace", None, name=name) for name in state.global_namespaces if name in down]
    # These only add detail, so one that may not be read leaves no gap.
    objects = (*reader.runtime.read(queries, onto=state).objects, *controllers.result().objects)
    return replace(state, objects=objects, glimpsed=glimpsed, time=time.time())
