"""The manual's `python` and `sh` blocks run, its links hold, and its reference is true."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import dglkepa
from tests.graphs import VILLAGE

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def village_run(tmp_path_factory):
    return dglkepa.fit(VILLAGE, epochs=20, out=tmp_path_factory.mktemp("village")).folder


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.stem)
def test_a_pages_blocks_run_in_order(page, village_run, cli, tmp_path, monkeypatch):
    """Beside `data/`, and the run that the page on training makes."""
    (tmp_path / "data").symlink_to(ROOT / "data")
    if page.stem != "training":
        shutil.copytree(village_run, tmp_path / "runs" / "village")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            outcome = cli(*arguments)
            assert (program, outcome.code) == ("dglkepa", 0), f"{line}\n{outcome.err}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "examples/README.md"], ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_reference_is_what_the_docstrings_say():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/reference.py"


def test_the_results_page_is_what_the_result_files_say():
    script = runpy.run_path(str(ROOT / "benchmarks/results_page.py"))
    assert script["PAGE"].read_text() == script["page"](), "run benchmarks/results_page.py"
