import pytest
import torch
from torch.testing import assert_close

import dglkepa
from dglkepa import InputError, dgl
from tests.graphs import VILLAGE


@pytest.fixture(scope="module")
def run():
    return dglkepa.fit(VILLAGE, "transedge-cp", dim=8, epochs=1, checks=1)


def test_the_graph_gets_what_apply_edges_gives(run):
    graph, expected = run.annotate(prefix="kg_"), dglkepa.load(VILLAGE)[0]
    run.model.attach(expected)
    assert_close(graph.ndata["kg_context"], expected.ndata["context"])
    for name in "part_of", "beats":
        expected.apply_edges(run.model.edge_udf, etype=name)
        for key in "edge_embedding", "residual":
            assert_close(graph.edges[name].data[f"kg_{key}"], expected.edges[name].data[key])
    graph.ndata["kg_embedding"].zero_()  # a copy, with no gradient
    assert run.model.entities["embedding"].abs().sum() > 0


def test_another_named_graph_is_matched_by_name(run):
    data = dglkepa.load([("hand", "part_of", "finger"), ("finger", "beats", "hand")], split=(0, 0))
    graph = run.annotate(data[0])
    (scored,) = run.score([("hand", "part_of", "finger")])
    assert graph.edges["part_of"].data["distance"].item() == pytest.approx(
        scored.distance, abs=1e-4
    )
    with pytest.raises(InputError, match="no entity 'hoof'"):
        run.annotate(dglkepa.load([("hoof", "part_of", "hand")])[0])


def test_a_flat_view_gets_the_heterographs_values(run):
    whole = run.annotate()
    flat = run.annotate(dgl.to_homogeneous(whole))
    assert_close(flat.edata["distance"], torch.cat(list(whole.edata["distance"].values())))
    with pytest.raises(InputError, match="are not the run's"):
        run.annotate(dgl.graph(([0], [1])))


def test_edge_types_named_by_number_are_not_taken_for_a_flat_graphs_ids():
    graph = dgl.heterograph({("e", str(n), "e"): ([n], [n + 1]) for n in range(12)})
    run = dglkepa.fit(graph, "transe", dim=4, epochs=1)
    flat, whole = run.annotate(dgl.to_homogeneous(graph)), run.annotate(graph)
    assert_close(flat.edata["distance"], torch.cat(list(whole.edata["distance"].values())))


@pytest.mark.parametrize("spacing", [1, 2])
def test_a_run_from_a_flat_graph_knows_its_relation_ids(spacing):
    flat = dgl.graph((torch.arange(12), torch.arange(1, 13)))
    flat.edata[dgl.ETYPE] = torch.arange(12) * spacing
    run = dglkepa.fit(flat, "transe", dim=4, epochs=1)
    ids = [run.facts.relations.id(str(n * spacing)) for n in range(12)]
    assert_close(run.annotate(flat).edata["edge_embedding"], run.model.relation.data[ids])
    if spacing > 1:
        with pytest.raises(InputError, match="no gaps"):
            run.model.attach(flat)
    else:
        run.model.attach(flat)
        flat.apply_edges(run.model.edge_udf)
        assert_close(flat.edata["edge_embedding"], run.model.relation[ids])
