"""A long List is read a few items at a time, and means the same as when it is read whole."""

import io
import json

import pytest
import yaml

from kubectl_olm.documents import long_list
from kubectl_olm.documents.locate import locate
from kubectl_olm.documents.read import MANIFESTS, STATE, DocumentError, read_past_errors
from kubectl_olm.documents.write import to_yaml
from kubectl_olm.model.report import Problem
from kubectl_olm.sources.state import load_state

ITEMS = [
    {"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": f"{n}\n\n- apiVersion: x && y\n"}}
    for n in range(90)
]
DUMP = yaml.safe_dump({"apiVersion": "v1", "items": ITEMS, "kind": "List"})


def outcome(text, dialect):
    """Each item with its line, and the problems."""
    found = list(read_past_errors(io.BytesIO(text.encode()), "dump", dialect))
    if problems := [problem for problem in found if isinstance(problem, Problem)]:
        return problems
    return [
        (item, locate(document, ("items", place)))
        for document in found
        for place, item in enumerate(document.value["items"])
    ]


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(long_list, "BATCH_BYTES", 150)


def test_it_comes_in_parts():
    assert len(list(read_past_errors(io.BytesIO(DUMP.encode()), "dump", STATE))) > 3


@pytest.mark.parametrize(
    "text",
    [
        DUMP,
        f"{DUMP}---\n{DUMP}",
        DUMP.replace("\n", "\r\n"),
        DUMP.replace("a: '6", "a: ['6"),
        DUMP.replace("a: '3", "b: &first 1\n    a: '3").replace("a: '7", "b: *first\n    a: '7"),
        DUMP.replace("a: '4", 'b: "long\n' + "- apiVersion: no item\n" * 9 + "\"\n    a: '4"),
    ],
    ids=["plain", "two", "crlf", "broken", "alias", "quoted"],
)
def test_it_means_the_same(text):
    assert outcome(text, STATE) == outcome(text, MANIFESTS)


def loaded(folder, items):
    """The objects of a List, which are the same from JSON as from YAML, where it is skimmed."""
    whole = json.dumps({"apiVersion": "v1", "items": items, "kind": "List"})
    (folder / "dump.json").write_text(whole)
    (folder / "dump.yaml").write_text(yaml.safe_dump(json.loads(whole)))
    found = load_state([str(folder / "dump.yaml")]).objects
    assert found == load_state([str(folder / "dump.json")]).objects
    return found


def olm_object(kind, name, spec, **metadata):
    metadata |= {"name": name, "namespace": "forge"}
    return {"apiVersion": "operators.coreos.com/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def test_only_the_console_fields_of_csvs_are_passed_over(tmp_path):
    descriptors = [{"path": "size", "description": "Two\n\nparagraphs", "x-descriptors": ["number"]}]
    crd = {"name": "anvils.forge.example", "version": "v1"}
    kept = {"customresourcedefinitions": {"owned": [crd]}, "version": "1.0.0"}
    spec = kept | {"customresourcedefinitions": {"owned": [crd | {"specDescriptors": descriptors}]}}
    spec |= {"icon": [{"base64data": "AAAA" * 50, "mediatype": "image/png"}]}
    annotations = {"alm-examples": "[\n\n  {}\n]" * 20, "capabilities": "Basic Install"}
    items = [
        olm_object(kind, f"n{n}", spec, annotations=annotations)
        for n in range(5)
        for kind in ("ClusterServiceVersion", "Lookalike")
    ]
    csv, other, *_ = loaded(tmp_path, items)
    assert csv == olm_object(csv["kind"], "n0", kept, annotations={"capabilities": "Basic Install"})
    assert other == items[1]


def test_a_text_that_looks_like_a_console_field_stays_whole(tmp_path):
    text = "Set\nalm-examples: x\n  specDescriptors:\n  - y\nend"
    items = [olm_object("ClusterServiceVersion", f"n{n}", {"description": text}) for n in range(5)]
    (tmp_path / "dump.yaml").write_text(to_yaml({"apiVersion": "v1", "items": items, "kind": "List"}))
    assert list(load_state([str(tmp_path / "dump.yaml")]).objects) == items


@pytest.mark.parametrize("first", [DUMP, yaml.safe_dump(ITEMS[0])], ids=["list", "object"])
def test_dumps_that_were_joined_with_no_separator_are_refused(tmp_path, first):
    (tmp_path / "dump.yaml").write_text(first + DUMP)
    with pytest.raises(DocumentError, match="two files are joined") as refusal:
        load_state([str(tmp_path / "dump.yaml")])
    assert refusal.value.problem.line == first.count("\n") + 1


def test_a_dump_that_is_cut_short_is_told_so(tmp_path):
    (tmp_path / "dump.yaml").write_text(DUMP.removesuffix("kind: List\n"))
    with pytest.raises(DocumentError, match="cut short") as refusal:
        load_state([str(tmp_path / "dump.yaml")])
    assert refusal.value.problem.line == DUMP.count("\n") - 1


def test_copies_of_csvs_are_left_out_as_they_are_from_a_cluster(tmp_path):
    mark, spec = {"olm.copiedFrom": "elsewhere"}, {"version": "1.0.0"}
    originals = [
        olm_object("ClusterServiceVersion", "in-its-spec", spec | {"labels": mark}, labels={"a": "b"}),
        olm_object("ClusterServiceVersion", "in-a-note", spec, annotations=mark, labels={"a": "b"}),
        olm_object("Lookalike", "no-csv", spec, labels=mark),
    ]
    copies = [
        olm_object("ClusterServiceVersion", "labelled", spec, labels={"a": "b"} | mark),
        olm_object("ClusterServiceVersion", "older", spec, annotations={"olm.operatorNamespace": "other"}),
    ]
    assert list(loaded(tmp_path, [*copies, *originals, *copies])) == originals
    assert loaded(tmp_path, copies) == ()


@pytest.mark.parametrize("place", [40, len(ITEMS) - 1])
def test_a_bad_item_is_named_by_its_line_and_by_no_wrong_index(tmp_path, place):
    items = [*ITEMS[:place], ITEMS[place] | {"metadata": {"name": ["bad"]}}, *ITEMS[place + 1 :]]
    text = yaml.safe_dump({"apiVersion": "v1", "items": items, "kind": "List"})
    (tmp_path / "dump.yaml").write_text(text)
    with pytest.raises(DocumentError, match=r"items\[\]\.metadata\.name ") as refusal:
        load_state([str(tmp_path / "dump.yaml")])
    assert text.splitlines()[refusal.value.problem.line - 1].strip() == "name:"
