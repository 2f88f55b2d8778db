"""Heterographs and masks in, edge masks and networkx out; the command; explanations."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa import InputError, analyze_structures, dgl
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.structure import Evidence, structure_of

FOLLOWS, LIKES = ("user", "follows", "user"), ("user", "likes", "item")
LIKED = ("item", "liked_by", "user")


@pytest.fixture
def graph():
    return dgl.heterograph(
        {
            FOLLOWS: ([0, 1, 1, 2, 0], [1, 0, 2, 2, 1]),
            LIKES: ([0, 1, 0], [0, 0, 1]),
            LIKED: ([0, 0], [0, 1]),
        }
    )


def as_lists(masks):
    assert all(mask.dtype == torch.bool for mask in masks.values())
    return {etype: mask.int().tolist() for etype, mask in masks.items()}


def test_node_types_keep_equal_ids_apart(graph):
    found = analyze_structures(graph)
    assert (found.self_loops, found.relations["likes"].triples_on_circles) == (1, 0)
    assert found.notes == ["Repeated triples, counted once: 1."]
    assert found.relations["follows"].circles[0].entities == ["user:2"]
    masks = found.edge_masks("mutual_pair")
    assert as_lists(masks) == {FOLLOWS: [1, 1, 0, 0, 1], LIKES: [0, 0, 0], LIKED: [0, 0]}
    assert dgl.edge_subgraph(graph, masks).num_edges() == 3
    (inverse,) = found.inverse_pairs
    assert as_lists(found.edge_masks(inverse))[LIKES] == [1, 1, 0]


@pytest.mark.parametrize("form", ["feature", "by name", "by canonical type"])
def test_a_mask_limits_what_is_read_and_marked(graph, form):
    chosen = torch.tensor([1, 1, 1, 0, 0], dtype=torch.uint8)
    graph.edges["follows"].data["train_mask"] = chosen
    mask = {
        "feature": "train",
        "by name": {"follows": chosen},
        "by canonical type": {FOLLOWS: chosen},
    }
    found = analyze_structures(graph, mask[form])
    assert (found.triples, found.self_loops) == (3, 0)
    assert as_lists(found.edge_masks("one_relation_circle"))[FOLLOWS] == [1, 1, 0, 0, 0]
    assert analyze_structures(graph).triples == 9
    assert "train_mask" in graph.edges["follows"].data


def test_a_flat_graph_with_relations_as_a_feature():
    flat = dgl.graph(([0, 1, 1, 2], [1, 0, 2, 1]), idtype=torch.int32)
    flat.edata["etype"] = torch.tensor([5, 5, 5, 9])
    flat.edata["train_mask"] = torch.zeros(4, dtype=torch.bool)
    found = analyze_structures(flat, torch.tensor([True, True, True, False]))
    assert list(as_lists(found.edge_masks("one_relation_circle")).values()) == [[1, 1, 0, 0]]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ("val_mask", "no edge feature 'val_mask'"),
        (torch.ones(10, dtype=torch.bool), "dict of masks"),
        ({"follows": [True]}, "each of its 5 edges"),
        ({"follows": [0, 1, 2, 3, 4]}, "True or False"),
        ({"knows": [True]}, "'knows'"),
        ({}, "nothing to analyse"),
    ],
)
def test_bad_masks(graph, mask, message):
    with pytest.raises(InputError, match=message):
        analyze_structures(graph, mask)


def test_every_source_gives_the_same_names_and_findings(family, body):
    triples = family + body
    data = dglkepa.load(triples, split=(0.2, 0.2))
    assert len(data.facts.test)
    expected = analyze_structures(triples).to_dict()
    for source in data, data[0], data.facts:
        assert analyze_structures(source).to_dict() == expected
        assert analyze_structures(source, "train").triples == len(data.facts.train)


def test_findings_as_graphs(family, body):
    found = analyze_structures(family + body)
    hierarchy = found.to_networkx(found.hierarchies["part_of"])
    assert dict(hierarchy.nodes(data="level")) == {"body": 0, "limb": 1, "hand": 2}
    assert {(h, r, t) for h, t, r in hierarchy.edges(data="relation")} == set(body)
    shortcut = dgl.edge_subgraph(found.graph, found.edge_masks("shortcut"))
    assert (shortcut.num_edges(), shortcut.num_edges("part_of")) == (1, 1)
    assert found.to_networkx("order_breaker").number_of_edges() == 0
    with pytest.raises(InputError, match="one of: self_loop"):
        found.to_networkx("circle")


def write(path, triples):
    path.write_text("".join("\t".join(triple) + "\n" for triple in triples))
    return path


def test_the_command_reads_a_file_whole_and_a_folder_by_split(cli, tmp_path):
    loops = [(f"e{i}", "r", f"e{j}") for i in range(10) for j in range(10)]
    file = write(tmp_path / "train.tsv", loops)
    assert cli("analyze", file, "--json").json == analyze_structures(file).to_dict()
    assert cli("analyze", file, "--json").json["triples"] == 45 + 10  # pairs and self-loops
    write(tmp_path / "test.tsv", [("a", "r", "a")])
    assert cli("analyze", tmp_path, "--json").json["self_loops"] == 10
    assert cli("analyze", tmp_path, "--json", "--triples", "all").json["self_loops"] == 11
    assert (
        "1 triple on circles, with 1 self-loop."
        in cli("analyze", tmp_path, "--triples", "test").out
    )
    refused = cli("analyze", file, "--triples", "test")
    assert (refused.code, refused.out) == (2, "")
    assert "no triples" in refused.err


def test_a_file_is_analysed_without_torch(tmp_path, body):
    script = (
        "import sys, dglkepa; print(dglkepa.analyze_structures(sys.argv[1]).triples, "
        "'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, write(tmp_path / "body.tsv", body)]
    assert subprocess.check_output(command, text=True).split() == ["3", "False"]


def ids(facts, head, relation, tail):
    return facts.entities.id(head), facts.relations.id(relation), facts.entities.id(tail)


def test_an_explanation():
    chains = [[f"{part}{number}" for part in ("finger", "hand", "limb")] for number in range(5)]
    rows = [(x, "part_of", y) for chain in chains for x, y in combinations(chain, 2)]
    rows.remove(("finger0", "part_of", "limb0"))
    facts = read_facts(rows, ReadOptions(split=(0, 0)))
    evidence = Evidence(facts, facts.train)
    (found,) = evidence.explain(*ids(facts, "finger0", "part_of", "limb0")).to_dict()["evidence"]
    assert found["rule"] == "?x part_of ?a and ?a part_of ?y => ?x part_of ?y"
    assert found["text"].startswith("finger0 part_of hand0 and hand0 part_of limb0; true in 4 of ")
    nothing = evidence.explain(*ids(facts, "limb0", "part_of", "finger0"))
    assert (nothing.evidence, str(nothing).strip()) == ([], "No evidence stands out.")


def test_held_out_triples_by_structure(family, body):
    train = [*family[:3], *family[4:], *body]
    groups = {
        "one_relation_circle": ("body", "part_of", "hand"),
        "multi_relation_circle": family[3],
        "hierarchy": ("finger", "part_of", "hand"),
        "none": ("finger", "has_wife", "body"),
    }
    facts = read_facts([*train, *groups.values()], ReadOptions(split=(0, 0)))
    held_out, known = (
        np.array([ids(facts, *t) for t in part]) for part in (groups.values(), train)
    )
    sizes = len(facts.entities), len(facts.relations)
    found = structure_of(held_out, known, *sizes)
    assert list(found) == list(groups)
    assert (np.stack(list(found.values())) == np.eye(4)).all()
    assert all(len(mask) == 0 for mask in structure_of(held_out[:0], known, *sizes).values())
