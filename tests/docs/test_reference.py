import ast
import re
from pathlib import Path

import kubectl_olm
from scripts.make_reference import PAGE, reference
from tests.docs.pages import PAGES


def test_the_command_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: python3 dev.py run -m scripts.make_reference"


def codes_in(source):
    """The codes that errors and warnings are made with."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and node.args and re.search("Error$|^Notice$", ast.unparse(node.func)):
            first = node.args[0]
            if isinstance(first, ast.Constant) and re.fullmatch("[a-z0-9-]+", str(first.value)):
                yield first.value


def test_the_manual_has_every_code_of_an_error_or_warning():
    manual = "".join(page.read_text("utf-8") for page in PAGES if page.name != "CHANGELOG.md")
    sources = Path(kubectl_olm.__file__).parent.rglob("*.py")
    codes = {code for source in sources for code in codes_in(source.read_text("utf-8"))}
    assert {"usage", "deprecated"} <= codes
    assert sorted(code for code in codes if f"`{code}`" not in manual) == []
