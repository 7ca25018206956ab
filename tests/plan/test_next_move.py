"""Moves that need states which the stand-in does not reach. tests/lifecycle has the rest."""

from unittest import mock

import pytest

from kubectl_olm.model.version import Version
from kubectl_olm.targets.olmv0.approve.approver import Approver
from kubectl_olm.targets.olmv0.approve.moves import Write
from kubectl_olm.targets.olmv0.approve.next_move import next_move
from kubectl_olm.targets.olmv0.approve.policy import ApprovalPolicy, Goal
from kubectl_olm.targets.olmv0.record import Hop, Record
from tests.diagnose.states import cluster, condition, csv, installed, pending, plan, subscription

V1, V2 = "anvil.v1.0.0", "anvil.v2.0.0"
UPGRADING = subscription(status=pending(V2, V1), installPlanApproval="Manual")


def policy_for(name):
    package, version = name.split(".v")
    record = Record((Hop(name, Version.parse(version), "stable"),))
    return ApprovalPolicy("forge", {package: Goal(record)})


def test_a_hop_is_tried_again_once_its_failed_csv_is_gone():
    offer = plan(V2)
    resource = {"kind": "ClusterServiceVersion", "name": V2, "sourceName": "main", "sourceNamespace": "olm"}
    offer["status"]["plan"][0]["resource"] = resource
    policy = policy_for(V2)
    assert next_move(cluster(UPGRADING, csv(phase="Replacing"), offer), policy, {}).approves == (V2,)


def test_a_neighbour_is_taken_off_a_plan_that_a_later_one_overtook():
    tongs = "tongs.v1.1.0"
    state = cluster(
        UPGRADING,
        csv(),
        subscription("tongs", status=installed(tongs)),
        csv(tongs),
        plan(V2, "tongs.v1.2.0"),
        plan(tongs, name="install-2", generation=2, phase="Complete"),
    )
    assert next_move(state, policy_for(tongs), {}).withdraws == V2


def test_a_held_operator_is_referred_to_the_newest_plan_that_offers_its_upgrade():
    state = cluster(UPGRADING, csv(), plan(V2), plan(V2, name="install-2", generation=2))
    move = next_move(state, policy_for(V1), {})
    assert move.status["installPlanRef"]["name"] == "install-2"


@pytest.mark.parametrize("made", [[], [csv(V2, phase="Pending")]], ids=["no-csv-yet", "csv-pending"])
def test_a_preset_that_olm_overwrites_after_the_approval_is_set_again(made):
    config = {"env": [{"name": "OVENS", "value": "2"}]}
    first = subscription(status=pending(V2), installPlanApproval="Manual", config=config)
    move = next_move(cluster(first, plan(V2, phase="Installing"), *made), policy_for(V2), {})
    assert move.status == {"installedCSV": V2}


@pytest.mark.parametrize(("goal", "stops"), [(V1, []), (V2, ["plan-stuck"])])
def test_a_plan_that_olm_has_collected_stops_only_an_operator_that_needs_it(goal, stops):
    lost = [condition("InstallPlanMissing")]
    state = cluster(
        subscription(status=pending(V2, V1), installPlanApproval="Manual", conditions=lost), csv()
    )
    assert [found.code for found in Approver(policy_for(goal), None, print).examine(state)] == stops
    assert next_move(state, policy_for(goal), {}).withdraws == V2


@pytest.mark.parametrize("replaces", [V1, ""])
def test_a_hop_that_olm_has_erased_from_the_subscription_is_adopted(replaces):
    erased = subscription(status={"installedCSV": V1}, installPlanApproval="Manual")
    csvs = csv(phase="Replacing"), csv(V2, phase="Pending", spec={"replaces": replaces})
    move = next_move(cluster(erased, *csvs, plan(V2, phase="Complete")), policy_for(V2), {})
    adopts = isinstance(move, Write) and move.status["installedCSV"] == move.status["currentCSV"] == V2
    assert adopts == bool(replaces)


def test_an_adoption_is_watched_until_olm_has_resolved_afresh(monkeypatch):
    runtime, now = mock.Mock(), mock.Mock(return_value=0)
    monkeypatch.setattr("time.monotonic", now)
    approver = Approver(policy_for(V1), runtime, mock.Mock())
    approver.advance(cluster(subscription(), csv()))
    written = runtime.cluster.patch.call_args.args[1]["status"]
    assert written["lastUpdated"]  # The API server takes no status without it.
    now.return_value = 10
    adopted = subscription() | {"status": written}
    assert approver.advance(cluster(adopted, csv())) is not None
    assert approver.advance(cluster(subscription(status=installed(V1)), csv())) is None


@pytest.mark.parametrize(("pin", "withdrawn"), [("catalog", V2), ("none", None)])
def test_a_neighbours_plan_from_the_days_of_manual_approval_stops_nobody(pin, withdrawn):
    neighbour, tongs = subscription(status=pending(V2, V1)), "tongs.v1.0.0"
    neighbour["metadata"]["annotations"] = {"kubectl-olm/pin": pin}
    state = cluster(neighbour, csv(), plan(V2), subscription("tongs", status=installed(tongs)), csv(tongs))
    move = next_move(state, policy_for(tongs), {})
    assert (move and move.withdraws) == withdrawn
    assert Approver(policy_for("tongs.v1.1.0"), None, print).examine(state) == []
    assert [found.code for found in Approver(policy_for(V2), None, print).examine(state)] == ["plan-stuck"]
