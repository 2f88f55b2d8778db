"""Reviewing in Chromium, and giving the downloads to the commands that take them."""

import json
from pathlib import Path

import pytest

import dglkepa
from dglkepa.report import write_report, writing
from tests.graphs import VILLAGE

ODD = {"finger": '=1+1, "x"', "body": "'@<b>北京", "Eli_Juniper": "-eli"}
"""Names that a spreadsheet or a page might take for more than text."""


def renamed(path):
    lines = path.read_text().splitlines()
    return [tuple(ODD.get(name, name) for name in line.split("\t")) for line in lines]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    run = dglkepa.fit(renamed(VILLAGE), dim=32, epochs=20, preset="lexical", out=folder / "run")
    write_report(run, folder / "report.html", top=120)
    return folder


def listed(page, section):
    return page.locator(f"#{section} ol > li:visible")


def ids(row):
    return tuple(json.loads(row.get_attribute("data-ids")))


def decide(row, decision):
    row.get_by_role("button", name=decision).click()
    return ids(row)


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=f"Download {name}").click()
    started.value.save_as(folder / name)
    return folder / name


def test_the_lists_are_the_runs_with_their_evidence_drawn(visit, folder):
    page, run = visit(folder / "report.html"), dglkepa.Run.load(folder / "run")
    for section, found in (
        ("missing", run.missing(15, explain=True)),
        ("doubtful", run.doubtful(15)),
    ):
        assert [*map(ids, listed(page, section).all())] == [
            (each.head, each.relation, each.tail) for each in found
        ]
    known = {*renamed(VILLAGE)}
    drawing = listed(page, "missing").first.locator("svg").get_attribute("aria-label")
    claim, *premises = drawing.split("; ")
    assert claim == " ".join(ids(listed(page, "missing").first))
    assert premises and set(premises) <= {" ".join(fact) for fact in known}


def test_searching_and_sorting_by_keyboard(visit, folder):
    page = visit(folder / "report.html")
    page.locator("#missing input").focus()
    page.keyboard.type("WORKS_AS")
    texts = [row.text_content() for row in listed(page, "missing").all()]
    assert texts and all("works_as" in text for text in texts)
    page.locator("#missing input").fill("")
    page.keyboard.press("Tab")
    page.keyboard.type("probability, l")
    values = [float(row.get_attribute("data-value")) for row in listed(page, "missing").all()]
    every = page.locator("#missing ol > li").evaluate_all("all => all.map(x => +x.dataset.value)")
    assert values == sorted(every)[:15] and len(every) == 120
    page.locator("#missing select").select_option(label="tail")
    tails = [
        ids(row)[2].lower() for row in listed(page, "missing").all() if ids(row)[2][0].isalpha()
    ]
    assert tails == sorted(tails)

    first = listed(page, "doubtful").nth(1)
    first.locator("summary").focus()
    for key in "Tab", "Tab", "Space":
        page.keyboard.press(key)
    assert first.get_attribute("data-decision") == "reject"
    page.locator("#doubtful .more").press("Enter")
    assert listed(page, "doubtful").count() == 45


def test_decisions_survive_a_reload_and_go_to_update(visit, folder, cli, tmp_path):
    page = visit(folder / "report.html")
    assert page.get_by_role("button", name="Download facts.csv").is_disabled()
    refused = decide(listed(page, "missing").nth(1), "Reject")
    wrong = decide(listed(page, "doubtful").first, "Reject")
    for _ in range(2):  # the second press takes it back
        kept = decide(listed(page, "doubtful").nth(1), "Reject")
    page.locator("#missing input").fill("=1+1 part_of 北京")
    odd = ODD["finger"], "part_of", ODD["body"]
    decide(next(row for row in listed(page, "missing").all() if ids(row) == odd), "Accept")
    page.reload()
    assert page.locator("[aria-pressed=true]").count() == 3

    files = [download(page, name, tmp_path) for name in ("facts.csv", "remove.csv")]
    assert '"\'=1+1, ""x"""' in files[0].read_text()
    out = tmp_path / "later"
    done = cli(
        "update", folder / "run", files[0], "--remove", files[1], "--out", out, "--json"
    ).json
    assert (done["added"], done["removed"], done["new_entities"]) == (1, 1, 0)
    later = dglkepa.Run.load(out)
    assert [each.known for each in later.score([odd, kept, wrong])] == [True, True, False]
    assert not {refused, wrong} & {(x.head, x.relation, x.tail) for x in later.missing(300)}


def test_an_alignments_review_goes_to_align_and_comes_back(visit, cli, tmp_path):
    twins = VILLAGE.with_name("twins")
    graphs = [twins / "triples_1.tsv", twins / "triples_2.tsv", "--model", "none"]
    assert cli("align", *graphs, "--out", tmp_path / "first").code == 0
    assert cli("report", tmp_path / "first", "--out", tmp_path / "first.html").code == 0
    page = visit(tmp_path / "first.html")
    assert "names: " in listed(page, "matches").first.inner_text()
    right = decide(listed(page, "matches").first, "Accept")
    wrong = decide(listed(page, "matches").nth(1), "Reject")
    file = download(page, "reviewed.csv", tmp_path)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    found = dglkepa.align(*graphs[:2], model="none", reviewed=file)
    assert right in found.links() and wrong not in found.links()
    page.evaluate("localStorage.clear()")
    page = visit(write_report(found, tmp_path / "second.html"))
    again = download(page, "reviewed.csv", tmp_path / "again")
    assert again.read_bytes() == file.read_bytes()


def test_accepted_duplicates_are_merged(visit, cli, tmp_path):
    facts = [line.split("\t") for line in VILLAGE.read_text().splitlines()]
    for fact in [each for each in facts if each[0] == "Ben_Clover"][::2]:
        fact[0] = "Benn_Clover"
    data = tmp_path / "facts.tsv"
    data.write_text("".join("\t".join(fact) + "\n" for fact in facts))
    done = cli("duplicates", data, "--threshold", 0.01, "--report", tmp_path / "pairs.html")
    assert done.code == 0, done.err
    page = visit(tmp_path / "pairs.html")
    page.locator("#duplicates input").fill("Benn_Clover Ben_Clover")
    assert decide(listed(page, "duplicates").first, "Accept") == ("Ben_Clover", "Benn_Clover")
    file = download(page, "duplicates.csv", tmp_path)
    assert [*dglkepa.duplicates(data, reviewed=file).survivors().items()] == [
        ("Benn_Clover", "Ben_Clover")
    ]


def test_lists_are_cut_to_keep_the_file_small(folder, tmp_path, monkeypatch):
    whole = (folder / "report.html").stat().st_size
    monkeypatch.setattr(writing, "MOST_BYTES", whole - 1000)
    small = Path(write_report(folder / "run", tmp_path / "report.html", top=120))
    assert small.stat().st_size < whole - 1000 and "cut short" in small.read_text()
    assert small.read_text().count("data-ids=") == 120
