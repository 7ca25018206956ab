from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kubectl_olm.model.image import ImageReference, image_objection

DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("redis", ("docker.io", "library/redis", "", "")),
        ("index.docker.io/team/app:V1", ("docker.io", "team/app", "V1", "")),
        ("localhost/app", ("localhost", "app", "", "")),
        ("app:5000", ("docker.io", "library/app", "5000", "")),
        (f"Host.example:5000/a__b/c--d:1.0@{DIGEST}", ("Host.example:5000", "a__b/c--d", "1.0", DIGEST)),
    ],
)
def test_a_reference_is_normalised(text, parts):
    assert ImageReference.parse(text) == ImageReference(*parts)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "not of the form"),
        ("docker://r.example/a", "no scheme"),
        ("r.example/App", "lowercase"),
        ("r.example/a:1+2", "a tag"),
        ("r.example/a:1\n", "a tag"),
        (f"r.example/a@{DIGEST[:-1]}", "64 hex digits, not 63"),
        ("r.example/a@md5:" + "a" * 32, "starts with sha256"),
        ("a" * 64, "ID"),
        ("r.example/" + "a" * 250, "longer than 255"),
        ("a" * 200 + "!", "not of the form"),
    ],
)
def test_a_bad_reference_says_why(text, reason):
    with pytest.raises(ValueError, match=reason):
        ImageReference.parse(text)


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(st.lists(st.sampled_from([*"aab1B._-/:@ é", "docker.io/", "localhost", f"@{DIGEST}"])).map("".join))
def test_any_text_is_refused_or_prints_as_the_same_reference(text):
    reference = None
    with suppress(ValueError):
        reference = ImageReference.parse(text)
    assert reference is None or ImageReference.parse(str(reference)) == reference


PIECES = [*"aab1B._-/:@ é\n", "a" * 120, f"@{DIGEST}"]


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(
    st.sampled_from(["a.example/a", "docker.io/a", "a-b/a", "a"]),
    st.lists(st.sampled_from(PIECES), max_size=5).map("".join),
)
@example("docker.io/", "a" * 238)
@example("a-b/", "a" * 242)
def test_an_objection_is_what_parsing_raises(start, rest):
    raised = ""
    try:
        ImageReference.parse(start + rest)
    except ValueError as error:
        raised = str(error)
    assert image_objection(start + rest) == raised
