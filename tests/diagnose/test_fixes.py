"""Each fix that doctor prints is run, and doctor must then be clean and the operator whole.

Each file in `fixes/` is a theme. KUBECTL_OLM_TEST_SCENARIOS names the scenarios to run, if not all.
"""

import importlib
import os
from pathlib import Path

import pytest

from tests.diagnose.bench import take_turns

THEMES = sorted(file.stem for file in (Path(__file__).parent / "fixes").glob("*.py"))
ONLY = os.environ.get("KUBECTL_OLM_TEST_SCENARIOS", "").split()
REAL = bool(os.environ.get("KUBECTL_OLM_TEST_KUBECONFIG"))


@pytest.mark.cluster
@pytest.mark.parametrize("theme", THEMES)
def test_the_printed_fix_cures(request, namespace, tmp_path, theme):
    members = vars(importlib.import_module(f"tests.diagnose.fixes.{theme}")).items()
    chosen = [s for name, s in members if hasattr(s, "stand_in") and name in (ONLY or [name])]
    if not REAL:
        chosen = [scenario for scenario in chosen if scenario.stand_in]
    if not chosen:
        pytest.skip("only the real OLM shows these")
    cluster = request.getfixturevalue("cluster")
    assert take_turns(cluster, namespace, tmp_path, chosen) == []
