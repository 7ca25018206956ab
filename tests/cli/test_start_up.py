"""Start-up is most of a warm run, so what it imports is watched."""

import subprocess
import sys

import pytest

from tests.support.cli import olm

LISTING_IMPORTS = """
import sys
from kubectl_olm.cli.main import run
assert run(sys.argv[1:]) == 0
print(*sys.modules, file=sys.stderr)
"""
NEVER = {"grpc", "jsonschema", "jsonschema_rs", "kubernetes", "pydantic", "requests", "rich", "yaml"}


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("plan bakery -n shop -o json", {"kubectl_olm.targets.olmv1.target"}),
        ("plan --help", {"pysat"}),
        ("search bakery", {"pysat"}),
        ("show bakery", {"pysat"}),
    ],
)
def test_a_warm_run_imports_only_what_it_needs(line, unneeded):
    olm("search --catalog examples")
    command = [sys.executable, "-c", LISTING_IMPORTS, *line.split(), "--catalog", "examples"]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "kubectl_olm.cli.parser" in imported
    assert not imported & {*NEVER, *unneeded, "kubectl_olm.fbc.load"}
