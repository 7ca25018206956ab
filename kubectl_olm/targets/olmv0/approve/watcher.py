"""`approve --watch`: approves by the records for as long as it runs. Each namespace stands by itself."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from kubectl_olm.cluster.failures import ForbiddenError, StaleError
from kubectl_olm.diagnose.clock import timestamp_now
from kubectl_olm.errors import OlmError, UnavailableError
from kubectl_olm.model.objects import MANAGER, Csv, InstallPlan, Object, Subscription
from kubectl_olm.model.report import Finding, Wait
from kubectl_olm.model.state import ClusterState
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.targets.olmv0 import hold
from kubectl_olm.targets.olmv0.approve.approver import Approver
from kubectl_olm.targets.olmv0.approve.moves import GiveUp
from kubectl_olm.targets.olmv0.approve.policy import ApprovalPolicy, needs_approver, policy_of_records
from kubectl_olm.targets.olmv0.read import StateReader
from kubectl_olm.targets.olmv0.record import RECORD_ANNOTATION

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 30, 600


def approve_forever(
    reader: StateReader, namespaces: Sequence[str], log: Callable[[str], None], beat: Callable[[], None]
) -> None:
    """Watch these namespaces or, with none, all. `beat` is called on each round of the loop."""
    watcher = _Watcher(reader, log, beat)
    waiter = Waiter(reader.runtime, watcher.read, 0, log)
    waiter.until(watcher.advance, namespaces or None, watcher.examine, watcher.give_up, forever=True)


@dataclass
class _Round:
    """The approvals that one set of records calls for."""

    records: object
    policy: ApprovalPolicy
    approver: Approver
    seen: object = None  # The versions of the namespace's objects when there was last nothing to do.
    retries: int = 0
    retry_at: float = math.inf


@contextmanager
def _contained(approver: Approver) -> Iterator[None]:
    """Give a namespace up on any error. Its objects, whatever they hold, must not end the process."""
    try:
        yield
    except Exception as error:
        if approver.policy.goals:
            approver.give_up("", OlmError("internal", f"cannot handle its objects: {type(error).__name__}"))


class _Watcher:
    def __init__(self, reader: StateReader, log: Callable[[str], None], beat: Callable[[], None]) -> None:
        self._reader, self._log, self._beat = reader, log, beat
        self._rounds: dict[str, _Round] = {}
        self._denied_until: dict[str, float] = {}

    def read(self, namespaces: Sequence[str] | None, **extent: bool) -> ClusterState:
        """Read the namespaces that we may read. One whose Role is missing must not stop the others."""
        self._beat()
        if extent.get("workloads"):
            namespaces = [name for name, current in self._rounds.items() if current.approver.busy]
        while namespaces is not None:
            now = time.monotonic()
            namespaces = [name for name in namespaces if self._denied_until.get(name, 0) <= now]
            try:
                return self._reader.read(namespaces, **extent)
            except ForbiddenError as error:
                if (denied := str(error.facts.get("namespace"))) not in namespaces:
                    raise
                self._denied_until[denied] = now + _FIRST_RETRY_SECONDS
                self._log(f"{denied}: {error.message}")
        return self._reader.read(None, **extent)

    def advance(self, state: ClusterState) -> list[Wait]:
        homes = {subscription.namespace for subscription in state.subscriptions()}
        self._rounds = {namespace: self._round_for(namespace, state) for namespace in sorted(homes)}
        return list(filter(None, (self._advance(current, state) for current in self._rounds.values())))

    def examine(self, state: ClusterState) -> list[Finding]:
        findings = []
        for current in self._rounds.values():
            with _contained(current.approver):
                findings += current.approver.examine(state)
        return findings

    def give_up(self, findings: Sequence[Finding]) -> None:
        for current in self._rounds.values():
            current.approver.stop_for(findings)

    def _round_for(self, namespace: str, state: ClusterState) -> _Round:
        records = (
            [
                (s.text("metadata", "uid"), s.annotations.get(RECORD_ANNOTATION), s.manual)
                for s in state.subscriptions(namespace)
            ],
            state.allow_list(namespace),
        )
        current = self._rounds.get(namespace)
        if not current or current.records != records:
            policy, unreadable = policy_of_records(state, namespace)
            for failure in unreadable:
                self._report(failure, namespace, state)
            return _Round(records, policy, self._approver(policy))
        if time.monotonic() >= current.retry_at:
            # With the same policy: a hop that has failed since is passed only once the records change.
            return _Round(
                records, current.policy, self._approver(current.policy), retries=current.retries + 1
            )
        return current

    def _advance(self, current: _Round, state: ClusterState) -> Wait | None:
        approver, namespace = current.approver, current.policy.namespace
        while approver.given_up:
            self._report(approver.given_up.pop(0), namespace, state)
            pause = min(_FIRST_RETRY_SECONDS * 2 ** min(current.retries, 8), _LAST_RETRY_SECONDS)
            current.retry_at = time.monotonic() + pause
        kinds = (Subscription.KIND, Csv.KIND, InstallPlan.KIND, hold.KIND)
        versions = [
            found.text("metadata", "resourceVersion")
            for kind in kinds
            for found in state.of_kind(kind, namespace)
        ]
        if versions == current.seen or not (approver.busy or needs_approver(state, namespace)):
            return None
        wait: Wait | None = Wait("")
        with _contained(approver):
            try:
                wait = approver.advance(state)
            except StaleError:
                pass  # As when a second replica was quicker.
            except UnavailableError as error:  # An admission webhook may be down for this namespace alone.
                return Wait(f"the cluster to take a change in {namespace}: {error.message}")
        current.seen = None if wait else versions
        return wait and wait._replace(on=wait.on and f"{wait.on} in {namespace}")

    def _approver(self, policy: ApprovalPolicy) -> Approver:
        def tell(news: str, about: Object | None) -> None:
            if news and about:
                self._log(f"{policy.namespace}: {news}")
                self._record_event(about, "Normal", "Approver", news)

        return Approver(policy, self._reader.runtime, tell)

    def _report(self, failure: GiveUp, namespace: str, state: ClusterState) -> None:
        package, error = failure
        message = " ".join(" ".join([error.message, *error.details]).split())
        if error.code == "foreign-object":
            message += f"; move those away, or run `kubectl olm approve -n {namespace} --force`"
        self._log(f"{namespace}: {message} [{error.code}]")
        for subscription in state.subscriptions(namespace):
            if package in ("", subscription.package):
                self._record_event(subscription, "Warning", error.code.title().replace("-", ""), message)

    def _record_event(self, about: Object, severity: str, reason: str, message: str) -> None:
        """Named after what it says, so that a repeat or a second replica adds no second Event."""
        involved = {key: about.text("metadata", key) for key in ("name", "namespace", "uid")}
        name = f"{about.name[:200]}.{hashlib.sha256((involved['uid'] + message).encode()).hexdigest()[:16]}"
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": about.namespace},
            "involvedObject": {"apiVersion": about.text("apiVersion"), "kind": about.kind, **involved},
            "source": {"component": MANAGER},
            "lastTimestamp": timestamp_now(),
            "type": severity,
            "reason": reason,
            "message": message[:1000],
        }
        with suppress(OlmError):  # The log has it too.
            self._reader.runtime.cluster.apply(event, force=True)
