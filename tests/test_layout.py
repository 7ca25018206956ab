"""What the import contracts cannot see."""

import re
from pathlib import Path

import kubectl_olm


def test_only_the_targets_name_a_target():
    root = Path(kubectl_olm.__file__).parent
    naming = {path for path in root.rglob("*.py") if re.search(r"TargetName\.[A-Z]", path.read_text())}
    assert {path.relative_to(root).parts[0] for path in naming} == {"targets"}
