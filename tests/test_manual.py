"""The manual's blocks run and print what it shows, its links hold, and its site builds."""

import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dglkepa
from dglkepa.report import write_report
from tests.graphs import VILLAGE

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
DECIMAL = re.compile(r"[-+]?\d+\.\d+")


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    pattern = r"^```(python|sh|console|text)\n(.*?)^```"
    return re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE)


def agrees(shown, printed):
    """Words and counts must be equal. Decimals differ a little between processors."""
    if DECIMAL.sub("#", shown).split() != DECIMAL.sub("#", printed).split():
        return False
    numbers = (map(float, DECIMAL.findall(line)) for line in (shown, printed))
    pairs = zip(*numbers, strict=True)
    return all(abs(a - b) <= (0.08 if 0 <= a <= 1 else 0.35 * abs(a)) for a, b in pairs)


def check_output(shown, printed):
    """`...` stands for lines that are left out."""
    lines = iter(printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            assert any(agrees(line, each) for each in lines), f"{line}\nis not in\n{printed}"


def run_line(line, cli):
    program, *arguments = shlex.split(line, comments=True)
    if program == "echo":
        text, _, file = arguments
        Path(file).write_text(text + "\n")
        return ""
    outcome = cli(*arguments)
    assert (program, outcome.code) == ("dglkepa", 0), f"{line}\n{outcome.err}"
    return outcome.err + outcome.out


@pytest.fixture(scope="module")
def village_run(tmp_path_factory):
    return dglkepa.fit(VILLAGE, epochs=20, out=tmp_path_factory.mktemp("village")).folder


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=name)
def test_a_pages_blocks_run_in_order(page, village_run, cli, capsys, tmp_path, monkeypatch):
    """Beside `data/`. The guides also have the run that the README makes."""
    (tmp_path / "data").symlink_to(ROOT / "data")
    if page.parent.name != "tutorials" and page != PAGES[0]:
        shutil.copytree(village_run, tmp_path / "runs" / "village")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            capsys.readouterr()
            exec(compile(code, page.name, "exec"), names)
        elif language == "text":
            check_output(code, capsys.readouterr().out)
        else:
            start = r"^\$ " if language == "console" else "^(?=.)"
            for step in re.split(start, code.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
                line, _, shown = step.partition("\n")
                check_output(shown, run_line(line, cli))


@pytest.mark.parametrize("printed", ["MRR 0.71 of 5", "MRR 0.50 of 6", "MR 0.50 of 5", ""])
def test_stale_output_is_noticed(printed):
    check_output("...\nMRR 0.50 of 5", "start\nMRR  0.52 of 5")
    with pytest.raises(AssertionError):
        check_output("...\nMRR 0.50 of 5", printed)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "examples/README.md", ROOT / "CHANGELOG.md"], ids=name
)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_or_the_index_lists_every_page():
    links = PAGES[0].read_text() + (ROOT / "docs/index.md").read_text().replace("](", "](docs/")
    assert [name(page) for page in PAGES[1:] if f"]({name(page)}" not in links] == []


def test_the_site_builds_with_every_public_name(tmp_path):
    command = sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    index = (tmp_path / "search/search_index.json").read_text()
    for module in dglkepa, dglkepa.nn, dglkepa.sampling:
        for public in module.__all__:
            item = getattr(module, public)
            if public != "Fields" and (inspect.isclass(item) or inspect.isfunction(item)):
                assert f'.{public}"' in index, public


def test_every_argument_is_described():
    items = [getattr(dglkepa, public) for public in dglkepa.__all__]
    items += [getattr(dglkepa.Run, key) for key in vars(dglkepa.Run) if key[0] != "_"]
    items = [*filter(inspect.isroutine, items), write_report, dglkepa.nn.check_model]
    for layer in dglkepa.nn.EdgeModel, dglkepa.nn.Decoder, dglkepa.nn.EdgeModelConv:
        items += [layer, layer.forward]
    for item in items:
        if item.__doc__:
            described = re.findall(r"^    \**(\w+):", inspect.getdoc(item), re.MULTILINE)
            assert described == [x for x in inspect.signature(item).parameters if x != "self"], item


def test_the_results_page_is_what_the_result_files_say():
    script = runpy.run_path(str(ROOT / "benchmarks/results_page.py"))
    assert script["PAGE"].read_text() == script["page"](), "run benchmarks/results_page.py"
