import re

from tests.support.cli import olm


def test_diff_list_and_doctor_follow_an_operator(site, tmp_path):
    request = "pantry@1.0.0 --env FLAG=on"
    assert "+kind: Subscription" in site.run(f"diff {request}", status=1).out
    assert site.run("list").err == f"No operators found in namespace {site.namespace}.\n"

    site.run(f"install {request}")
    plan = site.by_hand().pending_plan("pantry.v1.1.0")["metadata"]["name"]
    assert site.run(f"diff {request}").out == ""
    assert site.run(f"diff {request} -A --dry-run=client --timeout 30s").out == ""
    changed = site.run("diff pantry@1.0.0 --env FLAG=off", status=1).out
    assert """-      value: '***'\n+      value: "off\"""" in changed
    assert '"on"' not in changed + site.run("diff pantry@1.0.0 --env MORE=1", status=1).out
    assert "upgrade pantry 1.0.0 -> 1.1.0" in site.run("plan").out
    assert "upgrade pantry 1.0.0 -> 1.1.0" in site.run("diff pantry@1.1.0", status=1).out
    assert site.refusal("diff pantry@7.0.0", status=2)["code"] == "unknown-version"

    row = [site.namespace, "pantry", "1.0.0", "stable", "1.2.0", "1.1.0", "Succeeded"]
    assert site.run("list").out.splitlines()[1].split() == row
    assert site.run("list -o wide").out.split()[-4:] == ["plan", "olm/examples", "pantry.v1.0.0", plan]
    assert site.run("list -o name").out == "subscription.operators.coreos.com/pantry\n"

    dump = tmp_path / "dump.json"
    assert [each["code"] for each in site.run("doctor -o json --dump", dump).json["findings"]] == [
        "held-by-lock"
    ]
    masked = site.run(f"diff {request} --state", dump, status=1)
    removed, added = (line for line in masked.out.splitlines() if line.startswith(("- ", "+ ")))
    assert re.fullmatch(r"-      value: <masked \d+>", removed)
    assert added == '+      value: "on"'
    assert "[masked-config]" in masked.err
    assert site.run("diff pantry@1.0.0 --env MORE=1 -o json --state", dump, status=1).json["differs"] is True
    [listed] = olm("list -o json --state", dump).json["operators"]
    assert (listed["available"], listed["pendingCSV"]) == (None, "pantry.v1.1.0")
