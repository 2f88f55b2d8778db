"""The page as Chromium shows it."""

from pathlib import Path

import pytest

import dglkepa
from dglkepa.report import write_report

VILLAGE = Path(__file__).parents[2] / "data" / "village.tsv"
ENTITIES = ["<script>", "$x$", "北京市", "&amp;", "{{ 7*7 }}", '"><b id=x>', "</svg><hr>"]
RING, TREE, BACK = "<script>alert(1)</script>", "</title><i>属于", '" onclick="alert(1)'

CUT_OFF = """() => [...document.querySelectorAll('main svg text, main svg circle')].filter(part => {
    const inner = part.getBoundingClientRect(), outer = part.closest('svg').getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1
        || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
}).map(part => part.textContent)"""


def drawn(page, section):
    """The texts that a section's drawings show, without their tooltips."""
    script = "texts => texts.map(text => text.firstChild.data)"
    return set(page.locator(f"#{section} svg text").evaluate_all(script))


def rows(page, section):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return {row[0]: row[1:] for row in page.locator(f"#{section} tr").evaluate_all(cells)}


def mrr(figures):
    return f"{figures['filtered']['mrr']:.3f}"


@pytest.fixture(scope="module")
def run():
    return dglkepa.fit(VILLAGE, dim=16, epochs=6, seed=0, threads=1)


def test_a_graph(visit, tmp_path):
    page = visit(write_report(VILLAGE, tmp_path / "report.html"))
    assert page.inner_text("h1") == "village.tsv"
    assert {"rock", "paper", "scissors", "January", "December"} <= drawn(page, "one")
    assert {"child_of", "father_of"} <= drawn(page, "multi")
    assert {"body", "limb", "hand", "finger"} <= drawn(page, "hierarchies")
    assert rows(page, "relations")["beats"] == ["3", "1-1", "0.000", "3", ""]
    assert page.evaluate(CUT_OFF) == []

    folded = page.locator("#multi details").first
    assert not folded.locator("table").is_visible()
    folded.locator("summary").click()
    assert folded.locator("table").is_visible()


def test_a_run(visit, tmp_path, run):
    page = visit(write_report(run, tmp_path / "report.html"))
    evaluation, shown = run.evaluate(), rows(page, "results")
    assert page.locator("#results b").first.inner_text() == mrr(evaluation.with_circles)
    groups = {**evaluation.by_relation, "hierarchy": evaluation.by_structure["hierarchy"]}
    for name, group in groups.items():
        assert shown[name][:2] == [str(group["ranked"]), mrr(group["with_circles"])]
        assert shown[name][-1] == mrr(group)
    assert shown["child_of"][3] == "better"
    assert page.locator("#calibration circle").count() > 3

    dots = page.locator("#learning svg").first.locator("circle")
    heights = dots.evaluate_all("dots => dots.map(dot => -dot.getBoundingClientRect().top)")
    scores = [check.score for check in run.progress.history]
    assert len(heights) == len(scores) > 1
    assert heights[scores.index(max(scores))] == max(heights) > min(heights)
    page.locator(".listing details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.locator("#map circle").count() == len(run.facts.entities)
    assert page.evaluate(CUT_OFF) == []
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1

    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_types_are_drawn(visit, tmp_path):
    page = visit(write_report(VILLAGE.with_name("pharmacy"), tmp_path / "report.html"))
    types = {"Drug (160)", "Gene (120)", "Disease (40)", "Pathway (20)"}
    assert drawn(page, "types") == types | {"binds", "treats", "involves", "acts_in", "↻ resembles"}
    assert rows(page, "types")["acts_in"] == ["Gene", "Pathway", "120"]
    assert page.evaluate(CUT_OFF) == []


def test_names_stay_text(visit, tmp_path):
    ring = [(ENTITIES[i - 1], RING, ENTITIES[i]) for i in range(7)]
    tree = [(ENTITIES[i], TREE, ENTITIES[(i - 1) // 2]) for i in range(1, 7)]
    back = [(tail, BACK, head) for head, _, tail in ring]
    data = dglkepa.load(ring + tree + back, split=(0, 0))
    run = dglkepa.fit(data, dim=8, epochs=2, threads=1)
    page = visit(write_report(run, tmp_path / "report.html", title="</title><script>"))
    assert page.locator("main script, hr, #x, [onclick], i:not(.bar i)").count() == 0
    assert page.locator("script").count() == 1  # our own
    assert page.inner_text("h1") == "</title><script>"
    assert set(rows(page, "relations")) == {"Relation", RING, TREE, BACK}
    assert set(ENTITIES) <= drawn(page, "one") & drawn(page, "hierarchies")
    tooltips = page.locator("#map circle title").all_text_contents()
    assert {tooltip.split(": ")[0] for tooltip in tooltips} == set(ENTITIES)
    assert "no held-out triples" in page.inner_text("#results")


def test_long_names_and_long_rings_fit(visit, tmp_path):
    names = [f"https://example.org/a/rather/long/path/to/entity_{i}" for i in range(40)]
    relation = "a_relation_whose_name_goes_on" * 5
    ring = [(names[i - 1], relation, names[i]) for i in range(40)]
    chain = [("很长的名字" * 8 + str(i), "in", "很长的名字" * 8 + str(i + 1)) for i in range(9)]
    back = [(tail, relation + "_back", head) for head, _, tail in ring]
    skips = [(names[i], "_member_of_domain_region", names[i - 2]) for i in range(40)]
    page = visit(write_report(ring + chain + back + skips, tmp_path / "report.html"))
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200
    assert "A ring of 40" in page.inner_text("#one")
