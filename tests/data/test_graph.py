from pathlib import Path

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa import dgl
from dglkepa.data.graph import edge_triples, to_heterograph
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

VILLAGE = Path(__file__).parents[2] / "data" / "village.tsv"
SPLITS = {"train": "train_mask", "valid": "val_mask", "test": "test_mask"}


def shop():
    return dgl.heterograph(
        {
            ("user", "likes", "item"): ([0, 1, 1], [1, 0, 0]),
            ("user", "likes", "user"): ([0], [1]),
            ("item", "with", "item"): ([2], [0]),
        },
        num_nodes_dict={"user": 2, "item": 4},
        idtype=torch.int32,
    )


def test_the_graph_has_an_edge_for_each_fact(named):
    data = dglkepa.load(VILLAGE)
    graph = data[0]
    assert isinstance(data, dgl.data.DGLDataset)
    assert list(data) == [graph]
    assert graph.etypes == data.relations.names
    for split, mask in SPLITS.items():
        edges = [
            (data.entities[head], relation, data.entities[tail])
            for relation in graph.etypes
            for head, tail in torch.stack(graph.edges(etype=relation), 1)[
                graph.edges[relation].data[mask]
            ].tolist()
        ]
        assert sorted(edges) == named(data.facts, split)


def test_awkward_relation_names_keep_dgls_order():
    relations = ["b", "/a/b.c", "Z", "é", "x:y", "10", "9", "😀", "\uff21"]
    data = dglkepa.load([("a", relation, "b") for relation in relations])
    assert [data[0].get_etype_id(name) for name in data.relations] == list(range(len(relations)))


def test_loading_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert dglkepa.load(VILLAGE)[0].num_nodes() == 394
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("split", [None, (0, 0)])
def test_names_and_splits_travel_with_the_graph(split):
    data = dglkepa.load(VILLAGE, split=split)
    for source in (data, data[0], data[0].clone(), data[0].int()):
        assert read_facts(source) is data.facts


def test_a_changed_graph_is_read_afresh(named):
    data = dglkepa.load([("a", "r", "b"), ("b", "r", "c")])
    data[0].add_edges([2], [0], {"train_mask": torch.tensor([True])})
    assert named(read_facts(data)) == [("a", "r", "b"), ("b", "r", "c"), ("c", "r", "a")]
    data[0].add_edges([0], [0])
    assert "none of the masks, left out: 1" in read_facts(data).notes[0]
    data[0].remove_nodes([0])
    assert named(read_facts(data)) == [("0", "r", "1")]


def test_several_node_types():
    graph = shop()
    facts = read_facts(graph)
    assert facts.entities.names == ["item:0", "item:1", "item:2", "item:3", "user:0", "user:1"]
    assert facts.relations.names == ["with", "user:likes:item", "user:likes:user"]
    assert facts.train.tolist() == [[2, 0, 0], [4, 1, 1], [4, 2, 5], [5, 1, 0]]
    assert edge_triples(graph).tolist() == [[2, 0, 0], [4, 1, 1], [5, 1, 0], [5, 1, 0], [4, 2, 5]]
    assert facts.candidates[facts.candidates.sets(0, 1 + 3)].ids.tolist() == [4, 5]
    assert not any(graph.edges[etype].data for etype in graph.canonical_etypes)
    again = to_heterograph(facts)
    assert again.canonical_etypes == graph.canonical_etypes
    assert again.num_nodes("item") == 4
    assert edge_triples(again).tolist() == [[2, 0, 0], [4, 1, 1], [5, 1, 0], [4, 2, 5]]


def test_a_graph_without_masks_is_split_and_keeps_its_ids():
    heads, tails = np.triu_indices(12, 1)
    facts = read_facts(dgl.heterograph({("n", "r", "n"): (heads, tails)}))
    assert facts.entities.names == [str(node) for node in range(12)]
    assert (len(facts.train), len(facts.valid), len(facts.test)) == (52, 7, 7)


@pytest.mark.parametrize(
    ("valid", "dtype"), [("val_mask", torch.bool), ("valid_mask", torch.uint8)]
)
@pytest.mark.parametrize("with_train", [True, False])
def test_masks_are_honoured(named, valid, dtype, with_train):
    graph = dgl.heterograph({("n", "r", "n"): ([0, 1, 2], [1, 2, 0]), ("n", "q", "n"): ([0], [0])})
    masks = {valid: [0, 1, 0], "test_mask": [0, 0, 1]} | (
        {"train_mask": [1, 0, 0]} if with_train else {}
    )
    for key, values in masks.items():
        graph.edges["r"].data[key] = torch.tensor(values, dtype=dtype)
    facts = read_facts(graph)
    assert named(facts) == [("0", "q", "0"), ("0", "r", "1")]
    assert (named(facts, "valid"), named(facts, "test")) == ([("1", "r", "2")], [("2", "r", "0")])


def test_dgls_own_knowledge_graphs(tmp_path, write, named):
    files = {
        "entities.dict": "0\ta\n1\tb\n2\tc\n",
        "relations.dict": "0\tp\n1\tq\n",
        "train.txt": "a\tp\tb\nb\tq\tc\n",
        "valid.txt": "a\tq\tc\n",
        "test.txt": "c\tp\ta\n",
    }

    class Local(dgl.data.knowledge_graph.KnowledgeGraphDataset):
        def download(self):
            for name, content in files.items():
                write(content, f"{Path(self.raw_path).name}/{name}")

    facts = read_facts(Local("toy", raw_dir=str(tmp_path), verbose=False))
    assert named(facts) == [("0", "0", "1"), ("1", "1", "2")]
    assert (named(facts, "valid"), named(facts, "test")) == ([("0", "1", "2")], [("2", "0", "0")])


def test_a_flat_graph_with_edge_types_keeps_its_relations(named):
    graph = dgl.graph((list(range(12)), list(range(1, 13))))
    graph.edata[dgl.ETYPE] = torch.arange(12)
    facts = read_facts(graph, ReadOptions(split=(0, 0)))
    assert named(facts) == sorted((str(n), str(n), str(n + 1)) for n in range(12))
    assert facts.relations.names == [str(n) for n in range(12)]  # so ids are the graph's own
    assert sorted(to_heterograph(facts).etypes) == sorted(facts.relations)


def test_graphs_that_cannot_be_used():
    with pytest.raises(InputError, match="no edges"):
        read_facts(dgl.graph(([], []), num_nodes=3))
    with pytest.raises(InputError, match="too large"):
        read_facts(dgl.graph(([0], [1]), num_nodes=10**13))
