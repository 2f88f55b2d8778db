"""Undirected relations, those that look so, and labels."""

from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from dglkepa.data.facts import Schema
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.structure import Evidence, analyze_structures, structure_of
from tests.graphs import numbered


def stored_once(graph, seed=None):
    """Each pair from its lower number, or with `seed`, from its earlier place in a hidden list."""
    place = range(len(graph)) if seed is None else np.random.default_rng(seed).permutation(999)
    pairs = [sorted(edge, key=place.__getitem__) for edge in graph.edges]
    return numbered(len(graph), 1, [(head, 0, tail) for head, tail in pairs])


@pytest.mark.parametrize("seed", range(5))
def test_how_an_undirected_fact_is_stored_changes_nothing(seed):
    random = np.random.default_rng(seed)
    pairs = np.insert(np.array(nx.gnm_random_graph(15, 40, seed=seed).edges), 1, 0, axis=1)
    others = np.concatenate([pairs[:12, ::-1] + [0, 1, 0], [(3, 0, 3)]])
    turned = np.where(random.random((40, 1)) < 0.5, pairs, pairs[:, ::-1])
    found, *same = (
        analyze_structures(numbered(15, 2, np.concatenate([*rows, others]), undirected=(0,)))
        for rows in ([pairs], [turned], [pairs, pairs[:, ::-1]])
    )
    assert all(each.to_dict() == found.to_dict() for each in same)
    relation = found.relations["r0"]
    assert (found.triples, relation.triples, relation.symmetry) == (53, 41, 1)
    assert (relation.kind, relation.mutual_pairs, relation.self_loops) == ("undirected", 0, 1)
    assert found.multi_relation_circles.pairs == 0
    assert not found.inverse_pairs and "r0" not in found.hierarchies
    assert [(p.rule, p.support, p.cases) for p in found.shared_pairs] == [
        ("?x r1 ?y => ?x r0 ?y", 12, 12)
    ]
    assert (found.advice[0].topic, found.advice[0].relations) == ("Symmetric relations", ["r0"])


@pytest.mark.parametrize("seed", range(3))
def test_pairs_stored_in_an_arbitrary_order_look_undirected(seed):
    for facts in (
        stored_once(nx.random_geometric_graph(150, 0.13, seed=seed), seed),
        stored_once(nx.gnm_random_graph(200, 200, seed=seed)),
        stored_once(nx.barabasi_albert_graph(200, 3, seed=seed)),
        stored_once(nx.caveman_graph(8, 4)),
    ):
        found = analyze_structures(facts)
        assert found.relations["r0"].looks_undirected and not found.hierarchies
        assert "--undirected r0" in found.advice[0].text
        groups = structure_of(
            facts.train, facts.train, len(facts.entities), 1, facts.entities.names
        )
        assert not groups["hierarchy"].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_hierarchy_that_is_numbered_from_its_root_stays_one(seed):
    random = np.random.default_rng(seed)
    tree = nx.DiGraph((int(random.integers(node)), node) for node in range(1, 150))
    second_parents = nx.DiGraph((int(random.integers(node)), node) for node in range(5, 150, 5))
    for graph in (
        tree,
        nx.transitive_closure(tree),
        nx.compose(tree, second_parents),
        nx.path_graph(40),
        nx.Graph(combinations(range(12), 2)),
    ):
        assert analyze_structures(stored_once(graph)).relations["r0"].kind == "hierarchy"


def test_a_single_circle_shows_that_direction_is_meant():
    facts = stored_once(nx.random_geometric_graph(150, 0.13, seed=0), 0)
    found = analyze_structures(replace(facts, train=np.r_[facts.train, facts.train[:1, ::-1]]))
    assert not found.relations["r0"].looks_undirected


def test_the_command_names_the_option_that_then_works(cli, tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{a}\tis like\t{b}\n" for a, b in nx.caveman_graph(8, 4).edges))
    assert "--undirected 'is like'" in cli("analyze", path).out
    found = cli("analyze", path, "--undirected", "is like", "--json").json
    assert found["relations"]["is like"]["undirected"] and not found["hierarchies"]


def test_masks_cover_every_edge_type_of_a_relation_and_both_directions():
    edge_types = [("a", "r0", "a"), ("a", "r0", "b"), ("a", "r1", "b"), ("b", "r1", "a")]
    schema = Schema({"a": 2, "b": 1}, edge_types, [0, 0, 1, 1])
    rows = [(0, 0, 1), (1, 0, 2), (1, 1, 2)]
    found = analyze_structures(numbered(3, 2, rows, schema=schema, undirected=(1,)))

    def counts(finding):
        masks = found.edge_masks(finding)
        return [int(masks[edge_type].sum()) for edge_type in edge_types]

    assert counts("hierarchy") == [1, 1, 0, 0]
    assert counts(found.shared_pairs[0]) == [0, 1, 1, 1]
    assert found.to_networkx(found.shared_pairs[0]).number_of_edges() == 2


def test_text_has_labels_and_json_has_ids():
    ids = [f"http://x.org/{number}" for number in range(5)]
    facts = replace(
        numbered(3, 2, [(0, 0, 1), (1, 0, 2), (0, 0, 2), (1, 1, 0), (2, 1, 2)]),
        entities=Vocabulary(ids[:3], "entity"),
        relations=Vocabulary(ids[3:], "relation"),
        display_names=dict(zip(ids, ["hand", "arm", "body"], strict=False)),
        relation_display_names=dict(zip(ids[3:], ["part of", "has part"], strict=True)),
    )
    found = analyze_structures(facts)
    text = found.text() + str(Evidence(facts, facts.train).explain(0, 0, 2))
    assert "x.org" not in text
    assert "body > arm > hand" in text and "?y has part ?x => ?x part of ?y" in text
    assert found.to_dict()["hierarchies"][ids[3]]["roots"] == [ids[2]]
    assert "hand" not in str(found.to_dict())
