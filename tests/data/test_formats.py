import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

FACTS = [("007", "likes", "nan"), ("007", "type", "nan"), ("7", "likes", "007")]
FRAME = pd.DataFrame(FACTS, columns=["head", "relation", "tail"])


def multigraph(by_key):
    graph = nx.MultiDiGraph()
    for head, relation, tail in FACTS:
        graph.add_edge(head, tail, **{"key" if by_key else "relation": relation})
    return graph


@pytest.mark.parametrize(
    "source",
    [
        FACTS,
        set(FACTS),
        np.array(FACTS),
        FRAME,
        FRAME[["tail", "head", "relation"]].assign(weight=0.5).astype({"relation": "category"}),
        FRAME.set_axis(["who", "does", "what"], axis=1),
        FRAME.to_dict("records"),
        pd.DataFrame(FACTS),
        pa.Table.from_pandas(FRAME),
        multigraph(by_key=True),
        multigraph(by_key=False),
    ],
)
def test_objects_give_the_same_graph(read, source):
    assert read(source) == FACTS


def test_parquet(tmp_path, write, read):
    FRAME[["tail", "head", "relation"]].set_axis([9, 2, 5]).to_parquet(tmp_path / "facts.parquet")
    assert read(tmp_path / "facts.parquet") == FACTS
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(write("a,r,b", "text.parquet"))


def test_numbers_in_objects_become_names(read):
    assert read([(7, 0, 7.0)]) == [("7", "0", "7.0")]
    assert read(pa.table({"head": [7], "relation": [0], "tail": [7.0]})) == [("7", "0", "7.0")]


def test_letters_in_a_list_are_a_fact(read):
    assert read([("h", "r", "t")]) == [("h", "r", "t")]


def test_networkx_gives_types_names_and_direction(named):
    graph = nx.Graph([(1, 2, {"label": "near"})])
    graph.add_nodes_from([(1, {"type": "town", "name": "Bath", "vector": np.ones(2)})])
    graph.add_nodes_from([(2, {"type": "river", "length": 134}), (3, {"name": "Alone"})])
    facts = read_facts(graph)
    assert len(facts.train) == 1 and facts.undirected == (0,)
    assert (facts.entities.names, facts.schema.node_counts) == (
        ["3", "2", "1"],
        {"entity": 1, "river": 1, "town": 1},
    )
    assert facts.display_names == {"1": "Bath", "3": "Alone"}
    assert sorted(facts.literals["value"].to_pylist()) == ["134", "Alone", "Bath"]
    assert named(read_facts(nx.DiGraph([("a", "b")]))) == [("a", "edge", "b")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty"),
        ([("a", "r", "b"), ("a", "r")], "row 2 has 2 items"),
        (["abc"], "row 1 is 'abc'"),
        ([("a", "r", None), ("a", "r", "b")], "row 1 has an empty tail"),
        (FRAME.assign(tail=["x", np.nan, "y"]), "row 2 has an empty tail"),
        (FRAME.set_axis(["tail", "who", "what"], axis=1), "only some of its columns.*--columns"),
        (nx.MultiDiGraph([("a", "b")]), "has no relation"),
        (7, "Cannot read triples from"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(InputError, match=message):
        read_facts(source)
