"""`plan` and `render` for OLM v1, with no cluster."""

import pytest

from tests.olmv1.worlds import (
    ANVIL,
    cluster_catalog,
    codes_in,
    controller,
    dump,
    extension,
    served,
    versions_in,
)
from tests.support.cli import olm, refusal
from tests.support.fbc import inline, package
from tests.support.shared import shared
from tests.support.worlds import as_json_stream

V1 = "--target=olmv1"
OWN_ONLY = {"anvil": {"1.0.0": {"modes": ["OwnNamespace"]}}}


def rendered(line, *flags):
    [manifest] = olm(f"render {line}", V1, *flags).of_kind("ClusterExtension")
    return manifest


def upgrade(tmp_path, description, installed, *words, status=0):
    flags = served(tmp_path, description), dump(tmp_path, extension(installed=installed))
    return olm("upgrade --dry-run=client -o json", *words, *flags, status=status).json


def test_an_extension_is_pinned_to_one_version_channel_and_catalog(tmp_path):
    result = olm("render 'anvil@<1.2.0' -n forge", V1, served(tmp_path, ANVIL))
    namespace, manifest = result.objects
    wanted = {
        "packageName": "anvil",
        "version": "1.1.0",
        "channels": ["stable"],
        "selector": {"matchLabels": {"olm.operatorframework.io/metadata.name": "main"}},
    }
    assert manifest["spec"] == {"namespace": "forge", "source": {"sourceType": "Catalog", "catalog": wanted}}
    assert manifest["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
    assert (namespace["kind"], result.err) == ("Namespace", "")


def test_every_operator_gets_its_verdict_in_one_run(tmp_path):
    webhook = {"generateName": "all", "type": "ValidatingAdmissionWebhook", "rules": [{"apiGroups": ["*"]}]}
    csv = {"kind": "ClusterServiceVersion", "spec": {"webhookdefinitions": [webhook]}}
    catalog = {
        **ANVIL,
        "hammer": {"1.0.0": {}, "2.0.0": {"needs": ["anvil >=1.0.0"], "modes": ["OwnNamespace"]}},
        "tongs": {"1.0.0": {"properties": [dict(zip(["type", "value"], inline(csv), strict=True))]}},
    }
    error = refusal("plan anvil hammer tongs bellows", V1, served(tmp_path, catalog))
    assert [(e["package"], e["verdict"], [r["code"] for r in e["reasons"]]) for e in error["operators"]] == [
        ("anvil", "accepted", []),
        ("hammer", "refused", ["dependencies", "install-mode"]),
        ("tongs", "refused", ["webhook", "no-image"]),
        ("bellows", "unknown", ["unknown-package"]),
    ]
    assert error["code"] == "unsupported-bundle"
    assert "anvil >=1.0.0" in error["operators"][1]["reasons"][0]["message"]
    assert any("hammer@1.0.0" in hint for hint in error["hints"])


def test_the_pin_stays_while_v1_cannot_tell_what_runs(tmp_path):
    """As on OpenShift once the namespace, and with it the service account, is deleted."""
    blind = extension(version="1.0.0", says=("Retrying", "retrying to get installed bundle"))
    blind["status"]["conditions"].append({"type": "Installed", "status": "Unknown"})
    flags = served(tmp_path, ANVIL), dump(tmp_path, blind)
    assert versions_in(olm("plan anvil -o json", *flags).json) == ["1.0.0"]
    assert versions_in(olm("upgrade -A --dry-run=client -o json", *flags).json) == ["1.0.0"]
    assert refusal("upgrade anvil --dry-run=client", *flags)["code"] == "incomplete-state"
    assert versions_in(olm("plan anvil@1.1.0 -o json", *flags).json) == ["1.1.0"]


def test_an_owned_api_service_is_refused(tmp_path):
    blobs = package("anvil", "1.0.0")
    modes = [{"type": "AllNamespaces", "supported": True}]
    metadata = {"installModes": modes, "apiServiceDefinitions": {"owned": [{"name": "anvils"}]}}
    blobs[-1]["properties"].append({"type": "olm.csv.metadata", "value": metadata})
    (tmp_path / "main.json").write_text(as_json_stream(blobs))
    [operator] = refusal("plan anvil", V1, f"--catalog=cluster/main={tmp_path}")["operators"]
    assert [reason["code"] for reason in operator["reasons"]] == ["api-services"]


def test_a_bundle_with_no_metadata_is_unknown(tmp_path):
    (tmp_path / "main.json").write_text(as_json_stream(package("anvil", "1.0.0")))
    flags = V1, f"--catalog=cluster/main={tmp_path}"
    assert codes_in(olm("plan anvil -o json", *flags).json) == ["unknown-install-modes"]
    assert refusal("plan anvil hammer", *flags)["operators"][0]["verdict"] == "unknown"


def test_a_file_catalog_is_refused_with_the_way_to_an_image(tmp_path):
    flag = served(tmp_path, ANVIL).replace("cluster/main=", "")
    error = refusal("render anvil", V1, flag)
    assert error["code"] == "catalog-not-image"
    assert "kubectl olm catalog push" in error["hints"][0]
    assert versions_in(olm("plan anvil -o json", flag, dump(tmp_path, cluster_catalog())).json) == ["1.2.0"]


def test_a_package_in_two_catalogs_needs_a_priority_or_a_name(tmp_path):
    both = served(tmp_path, ANVIL, "north"), served(tmp_path, {"anvil": {"0.9.0": {}}}, "south")
    assert refusal("plan anvil", V1, *both)["catalogs"] == ["north", "south"]
    assert versions_in(olm("plan north/anvil -o json", V1, *both).json) == ["1.2.0"]
    state = dump(tmp_path, cluster_catalog("north"), cluster_catalog("south", priority=1))
    assert versions_in(olm("plan anvil -o json", state, *both).json) == ["0.9.0"]


def test_a_range_is_written_in_the_grammar_of_v1(tmp_path):
    manifest = rendered("'anvil@>=1.0.0 !2.0.0 <3.0.0 || 4.1' --pin none", served(tmp_path, ANVIL))
    assert manifest["spec"]["source"]["catalog"]["version"] == ">=1.0.0, !=2.0.0, <3.0.0 || >=4.1.0, <4.2.0"
    assert "version" not in rendered("anvil --pin none", served(tmp_path, ANVIL))["spec"]["source"]["catalog"]


@pytest.mark.parametrize(
    ("versions", "hops"),
    [
        pytest.param(
            {"1.1.0": {}, "1.2.0": {"skips": ["1.1.0"]}}, ["1.1.0", "1.2.0"], id="replaced and skipped"
        ),
        pytest.param({"1.0.1": {"replaces": None, "skips": ["1.0.0"]}}, ["1.0.1"], id="skips only"),
        pytest.param({"1.0.1": {"replaces": None, "skipRange": "<1.0.1"}}, ["1.0.1"], id="two heads"),
        pytest.param({"1.1.0": {}, "1.2.0": {"skipRange": "<v1.2.0"}}, ["1.1.0", "1.2.0"], id="bad range"),
        pytest.param({"1.1.0": {}, "1.2.0": {"skipRange": "<1.2.0"}}, ["1.2.0"], id="range"),
        pytest.param({"1.1.0+2": {}, "1.1.0+10": {"skips": ["1.0.0"]}}, ["1.1.0+10"], id="builds"),
        pytest.param(
            {
                "1.1.0": {},
                "1.2.0": {"skips": ["1.0.0"], "needs": ["x >1.0.0"]},
                "1.3.0": {"skips": ["1.1.0"]},
            },
            ["1.1.0", "1.3.0"],
            id="round a refused bundle",
        ),
    ],
)
def test_an_upgrade_follows_every_edge(tmp_path, versions, hops):
    assert versions_in(upgrade(tmp_path, {"anvil": {"1.0.0": {}, **versions}}, "1.0.0", "anvil")) == hops


def test_a_range_that_v1_follows_passes_over_prereleases(tmp_path):
    flags = V1, served(tmp_path, {"anvil": {"1.0.0": {}, "1.1.0-rc.1": {}}})
    assert versions_in(olm("plan 'anvil@>=1.0.0' -o json", *flags).json) == ["1.1.0-rc.1"]
    assert versions_in(olm("plan 'anvil@>=1.0.0' --pin none -o json", *flags).json) == ["1.0.0"]


def test_a_service_account_is_not_ignored_under_v0():
    assert "--target olmv1" in refusal("render pantry --service-account installer", status=2)["hints"][0]


def test_a_pin_reaches_a_version_that_a_skip_range_jumps(tmp_path):
    catalog = {"anvil": {"1.0.0": {}, "1.1.0": {}, "1.2.0": {"skipRange": "<1.2.0"}}}
    assert versions_in(upgrade(tmp_path, catalog, "1.0.0", "anvil@1.1.0")) == ["1.1.0"]


@pytest.mark.parametrize(
    ("versions", "word", "code"),
    [
        ({"1.0.0": {}, "1.1.0": {}}, "anvil@1.0.0", "downgrade"),
        ({"1.1.0": {}, "2.0.0": {"replaces": None}}, "anvil", "no-upgrade-path"),
        ({"1.1.0": {}, "1.2.0": {"modes": ["OwnNamespace"]}, "1.3.0": {}}, "anvil", "unsupported-bundle"),
        ({"1.1.0": {}, "1.2.0+1": {}, "1.2.0+2": {}}, "anvil@1.2.0+1", "lock-unreachable"),
        ({"1.1.0": {}}, "anvl", "not-installed"),
    ],
)
def test_an_upgrade_that_v1_would_not_make_is_refused(tmp_path, versions, word, code):
    assert upgrade(tmp_path, {"anvil": versions}, "1.1.0", word, status=1)["error"]["code"] == code


def test_an_installed_operator_keeps_its_version_name_account_and_config(tmp_path):
    config = {"configType": "Inline", "inline": {"deploymentConfig": {"env": [{"name": "A", "value": "1"}]}}}
    there = extension(installed="1.0.0", spec={"serviceAccount": {"name": "own"}, "config": config})
    flags = served(tmp_path, ANVIL), dump(tmp_path, there | {"metadata": {"name": "smith"}})
    manifest = rendered("anvil", *flags)
    spec = manifest["spec"]
    assert (manifest["metadata"]["name"], spec["source"]["catalog"]["version"]) == ("smith", "1.0.0")
    assert (spec["namespace"], spec["serviceAccount"], spec["config"]) == ("forge", {"name": "own"}, config)
    assert refusal("plan anvil -n elsewhere", *flags)["code"] == "immutable-field"
    assert refusal("plan anvil --service-account other", *flags)["code"] == "immutable-field"


def test_render_warns_of_a_bump_over_several_hops(tmp_path):
    flags = served(tmp_path, ANVIL), dump(tmp_path, extension(installed="1.0.0"))
    assert "[several-hops]" in olm("render anvil@1.2.0", *flags).err
    assert olm("render anvil@1.1.0", *flags).err == ""


def test_watching_one_namespace_takes_a_feature_gate(tmp_path):
    catalog, gate = served(tmp_path, OWN_ONLY), "SingleOwnNamespaceInstallSupport"
    assert "--watch-namespace" in refusal("plan anvil", V1, catalog)["hints"][0]
    asked = "plan anvil -n forge --watch-namespace forge"
    assert codes_in(olm(f"{asked} -o json", V1, catalog).json) == ["feature-gate"]
    [operator] = refusal(asked, V1, catalog, dump(tmp_path, controller(f"{gate}=false")))["operators"]
    assert [reason["code"] for reason in operator["reasons"]] == ["feature-gate"]
    manifest = rendered("anvil -n forge", catalog, dump(tmp_path, controller(f"{gate}=true")))
    assert manifest["spec"]["config"] == {"configType": "Inline", "inline": {"watchNamespace": "forge"}}
    assert (
        refusal("plan anvil --watch-namespace a,b", V1, served(tmp_path, ANVIL))["code"]
        == "unsupported-bundle"
    )


@pytest.mark.parametrize(
    ("own", "code"),
    [([], "catalog-missing"), ([cluster_catalog(availabilityMode="Unavailable")], "catalog-unreachable")],
)
def test_an_upgrade_stays_with_its_catalog_unless_told(tmp_path, monkeypatch, own, code):
    other = served(tmp_path, ANVIL, "other")
    monkeypatch.setenv("KUBECTL_OLM_CATALOG", other.removeprefix("--catalog="))
    flags = "--dry-run=client", dump(tmp_path, extension(installed="1.0.0"), cluster_catalog("other"), *own)
    error = refusal("upgrade anvil", *flags)
    assert (error["code"], "other/anvil" in error["hints"][1]) == (code, True)
    assert "catalog-changed" in codes_in(olm("upgrade other/anvil -o json", *flags).json)


def test_a_channel_that_v1_cannot_name_is_pinned_but_not_followed(tmp_path):
    catalog = served(tmp_path, {"anvil/Stable": {"1.1.0": {}}, "anvil/fast": {"2.0.0": {}}})
    assert refusal("plan anvil --pin none", V1, catalog)["code"] == "invalid-channel"
    assert rendered("anvil", catalog)["spec"]["source"]["catalog"]["version"] == "1.1.0"


def test_a_name_is_short_enough_for_helm(tmp_path):
    packages = ["a" * 42, "a" * 43]
    catalog = served(tmp_path, {package: {"1.0.0": {}} for package in packages})
    names = {rendered(package, catalog)["metadata"]["name"] for package in packages}
    assert list(map(len, names)) == [38, 38]


def test_the_check_of_crds_stays_off_through_an_upgrade(tmp_path):
    install = {"preflight": {"crdUpgradeSafety": {"enforcement": "None"}}}
    state = dump(tmp_path, extension(installed="1.0.0", spec={"install": install}))
    assert rendered("anvil@1.1.0", served(tmp_path, ANVIL), state)["spec"]["install"] == install


def test_browsing_goes_by_the_rules_of_v1(tmp_path):
    two_heads = {"1.0.0": {}, "1.1.0": {}, "1.2.0": {"replaces": None, "skipRange": ">=1.1.0 <1.2.0"}}
    retired = {"1.0.0": {}, "1.1.0": {"deprecated": "It eats data."}}
    catalog = served(tmp_path, {"anvil": two_heads, "hammer": retired})
    path = olm("graph anvil --from 1.0.0 -o json", V1, catalog).json["path"]
    assert [(hop["version"], hop["by"]) for hop in path] == [("1.1.0", "replaces"), ("1.2.0", "skipRange")]
    olm("graph anvil --from 1.0.0", catalog, status=1)
    assert "cannot use" not in olm("graph anvil --to 1.2.0", V1, catalog).out
    assert refusal("graph anvil --from 1.2.0 --to 1.0.0", V1, catalog)["code"] == "no-upgrade-path"

    def found(*flags):
        return {
            row["name"]: row["version"] for row in olm("search -o json", catalog, *flags).json["packages"]
        }

    assert (found(V1), found()) == ({"anvil": "1.2.0", "hammer": "1.0.0"}, {"hammer": "1.1.0"})
    assert olm("show anvil -o json", V1, catalog).json["install"]
    state = dump(tmp_path, cluster_catalog(), extension(installed="1.0.0"))
    assert olm("list -o json", catalog, state).json["operators"][0]["available"] == "1.2.0"


def test_a_crd_has_one_owner(tmp_path):
    catalog = {name: {"1.0.0": {"provides": ["Widget forge.example/v1"]}} for name in ("anvil", "bellows")}
    flag, state = served(tmp_path, catalog), dump(tmp_path, extension(installed="1.0.0"))
    assert refusal("plan anvil bellows", V1, flag)["code"] == "api-conflict"
    assert refusal("plan bellows", flag, state)["code"] == "api-conflict"


@pytest.mark.parametrize(
    ("version", "hops", "warnings"),
    [
        ("", ["1.1.0", "1.2.0"], []),
        ("1.0.0", [], []),
        ("1.1.0", ["1.1.0"], []),
        ("1.2.0", [], ["no-upgrade-path"]),
        ("~1.0", [], ["unknown-course"]),
    ],
)
def test_plan_says_what_v1_does_next(tmp_path, version, hops, warnings):
    state = dump(tmp_path, extension(installed="1.0.0", version=version))
    plan = olm("plan -o json", served(tmp_path, ANVIL), state).json
    assert (versions_in(plan), codes_in(plan)) == (hops, warnings)


def test_every_package_of_a_real_catalog_gets_a_verdict():
    folder = shared("catalogs/community-graph")
    packages = sorted(each.name for each in folder.iterdir())
    operators = refusal("plan", *packages, V1, f"--catalog=cluster/community={folder}")["operators"]
    assert [each["package"] for each in operators] == packages
    verdicts = [each["verdict"] for each in operators]
    assert (verdicts.count("accepted"), verdicts.count("refused")) == (266, 61)
