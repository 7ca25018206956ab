import json

import pytest

from kubectl_olm.documents import schema
from kubectl_olm.documents.authored import read_authored
from kubectl_olm.errors import RefusedError, UsageError

TEXT = {"type": "string"}
SCHEMAS = {
    "sample": {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "channel": TEXT,
            "pin": {"enum": ["plan", "catalog"]},
            "priority": {"type": "integer"},
            "name": {**TEXT, "pattern": "^[a-z]+$", "description": "Lowercase letters."},
            "labels": {"type": "object", "additionalProperties": TEXT},
            "env": {"type": "array", "items": {"$ref": "sample-part.json"}},
            "source": {"anyOf": [TEXT, {"$ref": "sample-part.json"}]},
            "free": {},
        },
    },
    "sample-part": {
        "type": "object",
        "required": ["name"],
        "properties": {"name": TEXT, "value": {"$ref": "#/$defs/text"}},
        "$defs": {"text": TEXT},
    },
}


@pytest.fixture
def authored(tmp_path, monkeypatch):
    for name, content in SCHEMAS.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    monkeypatch.setattr(schema, "SCHEMAS", tmp_path)

    def read(text, **options):
        (tmp_path / "file.yaml").write_bytes(text.encode())
        return read_authored(tmp_path / "file.yaml", "sample", **options).value

    return read


def test_a_scalar_is_the_text_typed_where_text_is_allowed(authored):
    text = "channel: 4.10\npriority: 7\nlabels: {on: 1.10}\nenv: [{name: y, value: 8080}]\nfree: [on, 1]"
    assert authored(text) == {
        "channel": "4.10",
        "priority": 7,
        "labels": {"on": "1.10"},
        "env": [{"name": "y", "value": "8080"}],
        "free": [True, 1],
    }


def test_an_empty_value_is_absent_unless_it_is_quoted(authored):
    assert authored("channel:\npin: null\nlabels: {a: ~, b: '', c: 'null'}") == {
        "labels": {"b": "", "c": "null"}
    }
    assert authored("# nothing yet\n") == {}


def test_how_the_file_was_saved_changes_nothing(authored):
    saved = "\ufeff# note\r\n---\r\nenv:\r\n- &a {name: a, value: on}\r\n- name: b\r\n  <<: *a\r\n---\r\n"
    assert authored(saved) == {"env": [{"name": "a", "value": "on"}, {"name": "b", "value": "on"}]}


@pytest.mark.parametrize(
    ("text", "message", "fix"),
    [
        ("env:\n\t- name: a\n", "tab", "spaces"),
        ("pin: plan\n```\n", "code fence", "delete it"),
        ('\n// note\n{\n"pin": "plan"\n}\n', "comments that start with /", "delete the comment"),
        ("channel: a\nchannel: b\n", "'channel' is repeated", "keep one"),
        ("pin: plan\n<<<<<<< HEAD\nchannel: a\n", "merge-conflict", "finish the merge"),
        ("pin: plan\nchanel: a\n", "unknown key 'chanel'", "did you mean channel?"),
        ("channel: a\npin: catalgo\n", "must be plan or catalog", "did you mean catalog?"),
        ("env:\n- value: a\n", "env[0] has no name", "add name"),
        ("source:\n  nmae: a\n", "source has no name", "rename 'nmae' to name"),
        ("pin: plan\npriority: high\n", "must be a whole number", "write a whole number"),
        ('pin: plan\nname: "a\\n"\n', "name cannot be 'a\\n'", "lowercase letters"),
        (f"pin: plan\nenv: {'x' * 9999}\n", "must be a list", "dash"),
    ],
    ids=lambda text: text[:20],
)
def test_a_slip_is_an_error_at_its_line_with_the_fix(authored, text, message, fix):
    with pytest.raises(RefusedError) as raised:
        authored(text)
    error = raised.value
    assert (error.code, error.details) == ("invalid-file", ())
    assert "file.yaml:2: " in error.message
    assert message in error.message
    assert len(error.message) < 400
    assert fix in error.hints[0].text


def test_every_problem_is_named_at_once(authored):
    with pytest.raises(RefusedError) as raised:
        authored("chanel: a\npin: plan\npin: plan\npriority: x\n")
    assert [problem["line"] for problem in raised.value.facts["problems"]] == [1, 3, 4]
    assert len(raised.value.hints) == 3


def test_a_second_document_is_refused(authored):
    with pytest.raises(RefusedError, match=r"yaml:3: .*second document"):
        authored("pin: plan\n---\nchannel: a\n")


def test_the_caller_may_refuse_before_the_check(authored):
    def refuse_newer(document):
        raise RefusedError("newer", f"format {document.value['format']}")

    with pytest.raises(RefusedError, match="format 2"):
        authored("format: 2\n", before_check=refuse_newer)


def test_a_missing_file_is_bad_usage(tmp_path):
    with pytest.raises(UsageError, match="cannot open"):
        read_authored(tmp_path / "absent.yaml", "sample")


def test_a_blank_label_is_an_empty_one(authored):
    assert authored("channel:\npriority:\nlabels:\n  team:\n  tier: # none\nenv: [{name: a, value: }]") == {
        "labels": {"team": "", "tier": ""},
        "env": [{"name": "a"}],
    }
