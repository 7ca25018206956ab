import io
import json

import pytest

from kubectl_olm.documents.locate import locate
from kubectl_olm.documents.read import CATALOG, MANIFESTS, STATE, DocumentError, read, read_past_errors
from kubectl_olm.model.report import Problem


class Trickle(io.BytesIO):
    """A pipe that gives a few bytes at a time."""

    def read(self, size=-1):
        return super().read(3)

    def seekable(self):
        return False


def documents(text, dialect=CATALOG):
    return list(read(io.BytesIO(text if isinstance(text, bytes) else text.encode()), "f", dialect))


def values(text, dialect=CATALOG):
    return [document.value for document in documents(text, dialect)]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("4.10", 4.1),
        ("1e3", 1000.0),
        ("1_000", 1000),
        ("0x1F", 31),
        ("0o17", 15),
        ("017", 15),
        ("08", 8.0),
        ("y", True),
        ("Off", False),
        ("~", None),
        ("'yes'", "yes"),
        ("!!str 1", "1"),
        (r"""["it\'s", 'a\', "\\/"]""", ["it's", "a\\", "\\/"]),
        ("!!binary YQ==", "a"),
        *((text, text) for text in ["1:30", "2001-01-01", "=", "<<", "1.2.3", "1e999", "oN", "._5"]),
        ("{1: a, yes: b}", {"1": "a", "true": "b"}),
        ("{a: 1, a: 2}", {"a": 2}),
        ("{a: 1, <<: [{a: 2, b: 2}, {b: 3, c: 3}], c: 4}", {"a": 2, "b": 2, "c": 4}),
    ],
)
def test_yaml_means_what_it_does_to_go(typed, meant):
    [value] = values(f"key: {typed}")
    assert (value["key"], type(value["key"])) == (meant, type(meant))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\n---\nb:\n\tc: 1\n", 4, "tab"),
        ("a: 1\n--- b\n", 2, "only a comment"),
        ("a: &x 1\n---\nb: *x\n", 3, "no anchor"),
        ("a: &x [*x]\n", 1, "no anchor"),
        ('a: 1\nb: "\\/"\n', 2, "escape"),
        ("a: why?\nb: [http://host/?q]\n", 2, "unquoted ?"),
        ("a: 1\nb: .inf\n", 2, "JSON cannot hold"),
        ("a: 1\nb: {{ value }}\n", 2, "placeholder"),
        ("a: 1\nskipRange: >=1.0.0\n", 2, "quote the value"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "quotes"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> new\n", 2, "merge-conflict"),
        ("a: 1\n\ufeffb: [\n", 2, "byte-order mark"),
        ("a: 1\n".encode("utf-16"), 1, "UTF-16"),
        ("a: 1\nb: café\n".encode("latin-1"), 2, "UTF-8"),
        ('{}\n{}\n{\n"a": 1,\n}\n', 5, "not valid JSON"),
        ('{}\n{}\n{"a": 1e999}', 3, "number"),
        ('{}\n{}\n{"a": [1,\n', 3, "not valid JSON"),
    ],
)
def test_an_error_names_its_line_and_cause(text, line, cause):
    with pytest.raises(DocumentError) as raised:
        values(text)
    problem = raised.value.problem
    assert problem.line == line
    assert cause in f"{problem.message} {problem.fix}"


@pytest.mark.parametrize("text", ["a: [\n---\nb: 1\n---\nc: [\n", '{}\n{}\n{"a" 1}\n{"b": 1}\n{"c" 1}\n'])
def test_reading_goes_on_after_a_broken_document(text):
    found = list(read_past_errors(io.BytesIO(text.encode()), "f", CATALOG))[-3:]
    assert [isinstance(each, Problem) for each in found] == [True, False, True]
    assert found[1].value == {"b": 1}


def test_only_opm_counts_blank_documents():
    text = "# note\n---\na: 1\n---\n---\nb: 2\n"
    assert values(text) == [None, {"a": 1}, {"b": 2}]
    assert values(text, MANIFESTS) == [{"a": 1}, {"b": 2}]


def test_only_opm_loses_json_after_a_byte_order_mark():
    text = '\ufeff{"a": 1}\n{"b": 2}\n'
    assert [(each.value, each.ignored_from) for each in documents(text)] == [({"a": 1}, 2)]
    assert values(text, MANIFESTS) == [{"a": 1}, {"b": 2}]


def test_a_dump_saved_by_powershell_is_read():
    assert values("a: 1\r\n---\r\nb: é\r\n".encode("utf-16"), STATE) == [{"a": 1}, {"b": "é"}]


def test_json_holds_no_half_characters():
    assert values(b'{"a": "\\ud83d \\ud83d\\ude00 \xff"}') == [{"a": "\ufffd \U0001f600 \ufffd"}]


@pytest.mark.parametrize("text", ["---\na: é\n--- # next\n\n\nb: 2", '{"a": "é"}\n\n\n\n\n{"b": 2}'])
def test_the_size_of_reads_changes_nothing(text):
    found = list(read(Trickle(text.encode()), "f", STATE))
    assert [each.value for each in found] == [{"a": "é"}, {"b": 2}]
    assert found[1].line == 6


@pytest.mark.parametrize("between", ["\n", "\r\n", "\n\n  ", ""])
def test_json_keeps_count_of_lines_far_into_a_file(between):
    texts = [
        json.dumps({"n": n, "é": "é" * 900}, ensure_ascii=False, indent=n % 2 or None) for n in range(200)
    ]
    texts[150] = '{"n": 150,}'
    text = (between or " ").join(texts) + "\n"
    found = list(read_past_errors(io.BytesIO(text.encode()), "f", CATALOG))
    lines = [text.count("\n", 0, text.index(each)) + 1 for each in texts]
    assert [each.line for each in found[:151]] == lines[:151]
    assert [n for n, each in enumerate(found) if isinstance(each, Problem)] == [150]
    if between.endswith("\n"):  # Reading goes on at the next line that opens an object.
        assert [each.line for each in found] == lines


def test_json_objects_of_any_size_follow_each_other():
    objects = [{"text": 'é"],' * size, "empty": [{}]} for size in (1, 200_000, 200_000, 900_000, 1)]
    found = documents("\n".join(json.dumps(each, ensure_ascii=False) for each in objects))
    assert [each.value for each in found] == objects
    assert [each.line for each in found] == [1, 2, 3, 4, 5]


def test_a_document_comes_before_the_file_is_read_to_its_end():
    for piece in (b"a: 1\n---\n", b'{"a": 1}\n'):
        stream = io.BytesIO(piece * 1_000_000)
        assert next(read(stream, "f", CATALOG)).value == {"a": 1}
        assert stream.tell() < len(stream.getvalue()) / 3


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ((), 4),
        (("list",), 6),
        (("list", 1, "b"), 9),
        (("LIST", 0), 7),
        (("list", 1, "x"), 5),
        (("list", 7), 6),
    ],
)
def test_locate_finds_the_line_or_the_nearest(path, line):
    text = "first: 1\n---\n# note\nbase: &base\n  x: 1\nlist:\n- a\n- <<: *base\n  b: 2\n"
    assert locate(documents(text)[1], path) == line


def test_locate_finds_lines_in_json():
    text = "{}\n" + json.dumps({"a": "\U0001f600", "b": [1, {"c": 2}]}, indent="\t")
    assert locate(documents(text)[1], ("b", 1, "c")) == 7
