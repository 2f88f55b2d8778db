"""Public data sets, hubs and samples."""

import math
import tracemalloc

import numpy as np
import pytest

from dglkepa import analyze_structures
from dglkepa.data.facts import Facts
from dglkepa.data.sources import read_facts
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.structure import Evidence, hierarchies, structure_of


def facts_of(triples):
    names = Vocabulary(map(str, range(triples[:, ::2].max() + 1)), "entity")
    return Facts(names, Vocabulary("abc"[: triples[:, 1].max() + 1], "relation"), triples)


def test_wn18rr(cli, benchmark_folder):
    found = cli("analyze", benchmark_folder("wn18rr"), "--json").json
    relations = found["relations"]
    assert found["self_loops"] == 7
    assert sum(relation["triples_on_circles"] for relation in relations.values()) == 30_309
    assert round(relations["_derivationally_related_form"]["symmetry"], 3) == 0.932
    assert relations["_hypernym"]["is_hierarchy"] and relations["_has_part"]["is_hierarchy"]
    assert not relations["_also_see"]["is_hierarchy"]


def test_fb15k_237(benchmark_folder):
    facts = read_facts(benchmark_folder("fb15k-237"))
    found = analyze_structures(facts, "train")
    assert (found.self_loops, found.triples_on_circles, found.notes) == (1_625, 42_523, [])
    groups = structure_of(facts.test, facts.train, len(facts.entities), len(facts.relations))
    assert all(0.01 < group.mean() < 0.9 for group in groups.values())


def test_a_hub_is_counted_exactly_in_little_memory():
    """Spokes in and out make 900 million paths through the hub."""
    spokes = np.arange(1, 30_001)
    hub, ones = np.zeros_like(spokes), np.ones_like(spokes)
    closing = np.c_[spokes, 2 * ones, np.roll(spokes, 1)]
    facts = facts_of(np.r_[np.c_[spokes, hub, hub], np.c_[hub, ones, spokes], closing])
    tracemalloc.start()
    found = analyze_structures(facts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    circles = found.multi_relation_circles
    assert (circles.pairs, circles.triangles, found.notes) == (30_000, 30_000, [])
    assert peak < 200e6
    assert not Evidence(facts, facts.train).explain(5, 2, 9).evidence


@pytest.fixture
def dense():
    cells = np.random.default_rng(0).random((80, 3, 80))
    return facts_of(np.argwhere(cells < np.array([0.7, 0.2, 0.05])[:, None]))


def test_a_sampled_figure_says_so_and_is_close(dense):
    exact = analyze_structures(dense, budget=math.inf)
    sampled = analyze_structures(dense, budget=60_000)
    assert "about" not in str(exact).replace("little about", "")
    assert "estimated from a sample" in str(sampled)
    assert sampled.multi_relation_circles.sampled
    assert sampled.multi_relation_circles.triangles == pytest.approx(
        exact.multi_relation_circles.triangles, rel=0.1
    )
    truth = {pattern.rule: pattern for pattern in exact.triangles}
    both = [(p, truth[p.rule]) for p in sampled.triangles if p.rule in truth]
    assert len(both) >= 5
    for estimate, counted in both:
        assert (estimate.sampled, counted.sampled, estimate.cases) == (True, False, counted.cases)
    assert np.median([abs(guess.support / true.support - 1) for guess, true in both]) < 0.2
    assert sampled.to_dict() == analyze_structures(dense, budget=60_000).to_dict()


def test_sampled_shortcuts_say_so_but_their_graph_is_whole(monkeypatch):
    monkeypatch.setattr(hierarchies, "SHORTCUT_SAMPLE", 10)
    lows, highs = np.triu_indices(30, 1)
    found = analyze_structures(facts_of(np.c_[lows, 0 * lows, highs]))
    assert found.hierarchies["a"].sampled
    assert "about 406 shortcuts" in str(found)
    assert found.to_networkx("shortcut").number_of_edges() == 435 - 29
