"""Graphs whose structures can be worked out by hand."""

import json
from itertools import combinations, pairwise

import numpy as np
import pytest

from dglkepa import analyze_structures
from dglkepa.structure import Fact
from dglkepa.structure.hierarchies import find_hierarchies
from dglkepa.structure.relations import RelationPair, inverse_pairs, mean_tails_and_heads


def of(relation, pairs):
    return [(str(head), relation, str(tail)) for head, tail in pairs]


def tree(size=63):
    return [(child, child // 2) for child in range(2, size + 1)]


def topics(found):
    return {advice.topic: set(advice.relations) for advice in found.advice}


def test_one_relation_circles():
    found = analyze_structures(of("r", ["XY", "YX", "AB", "BC", "CA", "SS", "AX"]))
    r = found.relations["r"]
    assert (r.self_loops, r.mutual_pairs, r.ring_triples, r.triples_on_circles) == (1, 1, 3, 6)
    assert r.symmetry == 3 / 7
    assert [set(circle.entities) for circle in r.circles] == [{"S"}, {"X", "Y"}, {"A", "B", "C"}]
    assert not found.hierarchies
    assert not found.multi_relation_circles.examples
    assert not any(found.pattern_totals.values())
    assert topics(found)["Circles within a relation"] == {"r"}


def test_the_family_has_four_circles(family):
    found = analyze_structures(family)
    circles = found.multi_relation_circles
    assert (circles.pairs, circles.triangles, circles.sampled) == (3, 1, False)
    named = {"".join(sorted(circle.entities)): circle.both_ways for circle in circles.examples}
    assert named == {"XY": False, "XZ": False, "YZ": False, "XYZ": True}
    assert sorted(sorted([p.relation, p.steps[0].relation]) for p in found.inverse_pairs) == [
        ["father_of", "son_of"],
        ["has_husband", "has_wife"],
        ["mother_of", "son_of"],
    ]
    assert len(found.triangles) == 2 * 2 * 2  # two relations on each side
    assert (found.triples_on_circles, found.shared_pairs, found.hierarchies) == (0, [], {})
    assert topics(found)["Relations with the same inverse"] == {"father_of", "mother_of"}


def test_a_hierarchy_with_a_shortcut(body):
    found = analyze_structures(body)
    hierarchy = found.hierarchies["part_of"]
    assert hierarchy.levels == {"body": 0, "limb": 1, "hand": 2}
    assert (hierarchy.depth, hierarchy.roots, hierarchy.shape) == (2, ["body"], "chain")
    assert hierarchy.longest_chain == [Fact(*body[0]), Fact(*body[1])]
    assert hierarchy.shortcut_examples == [Fact("hand", "part_of", "body")]
    assert (hierarchy.shortcuts, hierarchy.transitivity, hierarchy.order_breakers) == (1, 1, [])
    assert (found.triples_on_circles, found.multi_relation_circles.examples) == (0, [])
    assert not any(found.pattern_totals.values())
    assert topics(found)["Hierarchies with shortcuts"] == {"part_of"}


def test_shared_pairs_point_to_transedge():
    pairs = ["ab", "cd", "ef", "gh"]
    found = analyze_structures(of("directed", pairs) + of("wrote", [*pairs[:3], "xy", "vw"]))
    (pattern,) = found.shared_pairs
    assert pattern.rule == "?x directed ?y => ?x wrote ?y"
    assert (pattern.support, pattern.cases, pattern.confidence) == (3, 4, 0.75)
    (advice,) = found.advice
    assert "TransEdge" in advice.text


def test_a_relation_and_its_inverse_are_listed_once():
    found = analyze_structures(of("part_of", tree()) + of("has_part", [p[::-1] for p in tree()]))
    assert len(found.inverse_pairs) == 1
    assert "Relations with the same inverse" not in topics(found)
    up, down = found.hierarchies["part_of"], found.hierarchies["has_part"]
    assert (up.parent, down.parent, up.shape) == ("tail", "head", "tree")
    assert up.levels == down.levels == {str(n): n.bit_length() - 1 for n in range(1, 64)}


@pytest.mark.parametrize("wrong", [(1, 40), (2, 32), (5, 10), (7, 7), (1, 2), (3, 13)])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_planted_error_is_the_one_listed(wrong, direction):
    found = analyze_structures(of("r", [pair[::direction] for pair in [*tree(), wrong]]))
    assert found.hierarchies["r"].order_breakers == [Fact(*of("r", [wrong[::direction]])[0])]
    assert found.hierarchies["r"].roots == ["1"]
    assert topics(found)["Possible errors"] == {"r"}


def test_one_error_in_a_small_tree():
    found = analyze_structures(of("r", [*tree(15), (1, 9)]))
    assert found.hierarchies["r"].order_breakers == [Fact("1", "r", "9")]


def test_one_error_in_a_total_order_leaves_it_a_hierarchy():
    found = analyze_structures(of("r", [*combinations(range(12), 2), (11, 0)]))
    assert found.triples_on_circles == found.triples
    assert found.hierarchies["r"].order_breakers == [Fact("11", "r", "0")]


@pytest.mark.parametrize(
    "pairs",
    [
        [*pairwise(range(50)), (49, 0)],
        [(person, f"town{person % 3}") for person in range(30)],
        [(person, f"town{person % 3}") for person in range(30)] + [(0, 1)],
        tree() + [pair[::-1] for pair in tree()],
        np.random.default_rng(0).integers(0, 1000, (1500, 2)).tolist(),
    ],
    ids=[
        "long ring",
        "two kinds of thing",
        "two kinds and a stray triple",
        "symmetric tree",
        "random",
    ],
)
def test_what_is_not_a_hierarchy(pairs):
    assert not analyze_structures(of("r", pairs)).relations["r"].is_hierarchy


def test_a_very_deep_chain():
    found = analyze_structures(of("next", pairwise(range(5001))))
    assert (found.hierarchies["next"].depth, found.hierarchies["next"].shape) == (5000, "chain")
    assert len(str(found)) < 2000


def test_cardinalities():
    found = analyze_structures(
        of("1-1", ["ab", "cd"])
        + of("1-N", ["ab", "ac"])
        + of("N-1", ["ac", "bc"])
        + of("N-N", ["ac", "ad", "bc", "bd"])
    )
    assert all(name == relation.cardinality for name, relation in found.relations.items())


def test_a_graph_of_self_loops_alone():
    found = analyze_structures([("a", "r", "a"), ("a", "s", "a")])
    assert (found.self_loops, found.inverse_pairs, found.shared_pairs) == (2, [], [])


def test_what_training_reads():
    triples = np.array([[0, 0, 1], [0, 0, 1], [0, 0, 2], [2, 0, 3], [1, 2, 0], [2, 2, 0]])
    tails, heads = mean_tails_and_heads(triples, 3)
    assert (tails.tolist(), heads.tolist()) == ([1.5, 1, 1], [1, 1, 2])
    assert inverse_pairs(triples, 3) == [RelationPair(0, 2, 2, 2 / 3)]
    assert inverse_pairs(triples, 3, min_confidence=0.7) == []
    (order,) = find_hierarchies(triples)
    assert (order.relation, order.levels.tolist()) == (0, [0, 1, 1, 2])
    assert find_hierarchies(triples[:0]) == []


def test_to_dict_is_json_and_names_cannot_steer_a_terminal(family, body):
    found = analyze_structures([*family, *body, ("\x1b[2J", "r\x07", "\x1b[2J")])
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == found.to_dict()
    assert "\\x1b[2J" in str(found)
    assert all(line.isprintable() for line in str(found).split("\n"))
