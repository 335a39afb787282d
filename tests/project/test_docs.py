import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT, environment
from tfcall_opt.driver.settings import FLAGS
from tools.pass_reference import PAGE, reference

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = [
        (page, re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))) for page in PAGES
    ]
    return [
        pytest.param(text, id=f"{page.stem}-{n}") for page, texts in found for n, text in enumerate(texts)
    ]


@pytest.fixture
def in_checkout(tmp_path):
    """Runs a command beside a copy of the examples and the tiny models, and gives all that it printed."""
    shutil.copytree(ROOT / "docs/examples", tmp_path / "checkout/docs/examples")
    shutil.copytree(ROOT / "tests/formats/models", tmp_path / "checkout/tests/formats/models")

    def run(*command):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.run(command, cwd=tmp_path / "checkout", env=environment(), **streams)

    return run


@pytest.mark.parametrize("session", blocks("console"))
def test_commands_print_what_the_docs_show(in_checkout, session):
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session)
    assert steps
    for command, shown in steps:
        assert in_checkout("sh", "-c", command).stdout.strip() == shown.strip()


@pytest.mark.parametrize("code", [block for block in blocks("python") if "tensorflow" not in block.values[0]])
def test_python_examples_run(in_checkout, code):
    result = in_checkout(sys.executable, "-c", code)
    assert result.returncode == 0, result.stdout


def test_the_pass_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run python -m tools.pass_reference"


def test_every_flag_is_documented_and_has_a_lit_test():
    lit = "".join(path.read_text("utf-8") for path in (ROOT / "tests/lit").glob("*.mlir"))
    for text in ((ROOT / "docs/command.md").read_text("utf-8"), lit):
        assert {flag.name for flag in FLAGS} - {*re.findall(r"--[\w-]+", text)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
