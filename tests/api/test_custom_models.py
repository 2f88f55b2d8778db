import json

import pytest
import torch

import dglkepa
from dglkepa import InputError, Run
from dglkepa.evaluation import ranking
from dglkepa.nn import EdgeModel, EntityField, base
from tests.graphs import VILLAGE, random_facts


class Mine(EdgeModel):
    power = 2

    def edge_udf(self, edges):
        residual = edges.src["embedding"] + self.relation_vectors(edges) - edges.dst["embedding"]
        return {"distance": residual.abs().pow(self.power).sum(-1)}


class Elaborate(Mine):
    """With a second field, dropout, a constant that is not saved, and a count that is."""

    def entity_fields(self):
        return super().entity_fields() | {"size": EntityField(1)}

    def build(self):
        self.dropout, self.constant = torch.nn.Dropout(0.5), torch.tensor([0.5])
        self.register_buffer("count", torch.tensor(1))

    def edge_udf(self, edges):
        size = self.dropout(edges.dst["size"]) @ self.constant
        return {"distance": super().edge_udf(edges)["distance"] + size * self.count}


class NoLoops(Mine):
    """It uses all that an `EdgeBatch` offers."""

    def edge_udf(self, edges):
        heads, tails, numbers = edges.edges()
        assert len(edges) == edges.batch_size() == len(numbers) and len(edges.canonical_etype) == 3
        return {"distance": super().edge_udf(edges)["distance"] + 100 * (heads == tails)}


def test_an_edge_function_is_told_the_ids_of_its_ends():
    seen = set()

    class Watching(NoLoops):
        def edge_udf(self, edges):
            if self.num_entities > 4:
                for ids, end in zip(edges.edges(), (edges.src, edges.dst), strict=False):
                    assert torch.equal(self.entities["embedding"][ids], end["embedding"])
                seen.add(self.training)
            return super().edge_udf(edges)

    facts = random_facts(0)
    run = dglkepa.fit(facts, Watching, dim=4, epochs=1, circles=0)
    assert seen == {True, False}
    loop, other = run.model.triple_distances(torch.tensor([[1, 0, 1], [1, 0, 2]]))
    assert loop > 100 > other


@pytest.mark.parametrize("kind", [Mine, Elaborate, NoLoops])
def test_an_edge_function_trains_saves_loads_and_serves_every_task(kind, tmp_path):
    run = dglkepa.fit(VILLAGE, kind, dim=16, epochs=8, checks=1, out=tmp_path / "run")
    again = Run.load(tmp_path / "run", model=kind)
    assert again.evaluate() == run.evaluate()
    assert again.evaluate().filtered["mrr"] > 0.15  # chance is 0.02
    assert again.predict("finger", "part_of") == run.predict("finger", "part_of")
    assert again.classify().distance_accuracy > 0.6
    assert len(again.export(tmp_path / "vectors").files) == 3
    assert again.summary()["model"] == f"custom:{kind.__name__}"


def test_dropout_is_seeded_by_the_step_so_a_resumed_run_is_the_unbroken_one(tmp_path):
    facts, settings = random_facts(0), {"dim": 4, "epochs": 6}
    unbroken = dglkepa.fit(facts, Elaborate, **settings)
    dglkepa.fit(facts, Elaborate, out=tmp_path, on_step=lambda t: t.progress.step == 3, **settings)
    resumed = dglkepa.fit(facts, Elaborate, out=tmp_path, resume=True)
    torch.testing.assert_close(
        resumed.state.checkpoint.current, unbroken.state.checkpoint.current, rtol=0, atol=0
    )
    assert type(dglkepa.fit(facts, init_from=resumed, epochs=1, refit=True).model) is Elaborate


def test_a_run_never_imports_the_class_that_it_names(tmp_path, cli):
    dglkepa.fit(random_facts(0), Mine, dim=4, epochs=1, out=tmp_path)
    with pytest.raises(InputError, match="'Mine' is a user's own model"):
        Run.load(tmp_path)
    assert cli("evaluate", tmp_path).code == 2
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["recipe"]["model"] = "custom:dglkepa.nn.TransE"
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="Pass its class"):
        Run.load(tmp_path)


def test_another_formula_is_noticed_and_a_new_name_is_not_minded(tmp_path):
    run = dglkepa.fit(random_facts(0), Mine, dim=4, epochs=1, out=tmp_path)
    assert Run.load(tmp_path, type("Renamed", (Mine,), {})).evaluate() == run.evaluate()
    with pytest.raises(InputError, match="other distances"):
        Run.load(tmp_path, type("Mine", (Mine,), {"power": 1}))
    with pytest.raises(InputError, match="do not fit"):
        Run.load(tmp_path, Elaborate)


def test_a_fast_path_that_is_declared_wrongly_is_refused(monkeypatch):
    class Halved(dglkepa.nn.TransEdgeCP):
        fast_distances = dglkepa.nn.TransEdgeCP.fast_distances

        def edge_embedding(self, mixed, relation):
            return super().edge_embedding(mixed, relation) / 2

    with pytest.raises(InputError, match="fast path"):
        dglkepa.fit(random_facts(0), Halved)
    monkeypatch.setitem(dglkepa.nn.MODELS, "halved", Halved)
    with pytest.raises(InputError, match="fast path"):
        dglkepa.fit(random_facts(0), "halved")
    Halved.fast_distances = EdgeModel.fast_distances
    assert dglkepa.fit(random_facts(0), Halved, dim=4, epochs=1).evaluate().ranked


def test_a_weight_that_is_not_contiguous_is_trained():
    class Turned(EdgeModel):
        def build(self):
            self.turn = torch.nn.Parameter(torch.ones(3, self.dim, self.dim).transpose(1, 2))

        def edge_udf(self, edges):
            head = self.turn[self.relation_ids(edges)] @ edges.src["embedding"].unsqueeze(2)
            return {"distance": (head.squeeze(2) - edges.dst["embedding"]).abs().sum(1)}

    assert (dglkepa.fit(random_facts(0), Turned, dim=4, epochs=1).model.turn != 1).any()


def test_what_is_not_a_model_gets_a_plain_error():
    class Wide(EdgeModel):
        def edge_udf(self, edges):
            return {"distance": edges.src["embedding"]}

    with pytest.raises(InputError, match="one number for each edge"):
        dglkepa.fit(random_facts(0), Wide)
    with pytest.raises(InputError, match="not a Mine object"):
        dglkepa.fit(random_facts(0), Mine(30, 3))


def test_ranking_gives_the_edge_function_a_bounded_batch_however_many_entities(monkeypatch):
    sizes = []

    class Counting(Mine):
        def edge_udf(self, edges):
            sizes.append(edges.src["embedding"].numel())
            return super().edge_udf(edges)

    facts = random_facts(0, entities=40_000, count=80)
    monkeypatch.setattr(ranking, "BLOCK_BYTES", 400_000)
    blocks = ranking.distance_blocks(
        Counting(40_000, 3, 16), facts.candidates, *facts.test.T[:2].copy() * [[1], [0]]
    )
    assert max(4 * distances.numel() for *_, distances in blocks) <= 400_000
    assert max(sizes) <= base._FLOATS_AT_ONCE
    assert sum(sizes) == len(facts.test) * 40_000 * 16
