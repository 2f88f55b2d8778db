import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

import dglkepa
from dglkepa import InputError, Run, dgl
from dglkepa.nn import MODELS
from dglkepa.nn.encoder import RGCN
from dglkepa.sampling import neighbourhoods
from dglkepa.training.objective import LinkObjective
from tests.graphs import VILLAGE, numbered, random_facts


def watched_training(monkeypatch, **settings):
    """For each step: the pairs to be predicted, and the pairs that messages passed between."""
    steps, batch, forward = [], LinkObjective.batch, RGCN.forward

    def note_batch(self, step):
        found = batch(self, step)
        steps.append([set(map(frozenset, zip(*found.queries[::2], strict=True)))])
        return found

    def note_blocks(self, blocks, vectors):
        passed = set()
        for block in blocks:
            sources, destinations = block.edges()
            ends = block.srcdata[dgl.NID][sources], block.dstdata[dgl.NID][destinations]
            passed |= set(map(frozenset, zip(*(end.tolist() for end in ends), strict=True)))
        steps[-1].append(passed)
        return forward(self, blocks, vectors)

    monkeypatch.setattr(LinkObjective, "batch", note_batch)
    monkeypatch.setattr(RGCN, "forward", note_blocks)
    # Each fact also holds backward, in its own relation and in an inverse one.
    facts = random_facts(0, relations=2, count=90)
    heads, relations, tails = facts.train.T
    train = np.vstack([facts.train, facts.train[:, ::-1], np.c_[tails, relations + 2, heads]])
    facts = numbered(30, 4, np.unique(train, axis=0), facts.valid, facts.test)
    settings |= {"dim": 4, "epochs": 2, "batch_size": 16, "fanout": 100}
    dglkepa.fit(facts, encoder="rgcn", encoder_layers=2, circles=0, refit=False, **settings)
    return steps, set(map(frozenset, facts.train[:, ::2].tolist()))


@pytest.mark.parametrize("reverse", [False, True])
def test_no_predicted_edge_or_its_reverse_reaches_the_encoder(reverse, monkeypatch):
    steps, training_pairs = watched_training(monkeypatch, reverse=reverse)
    assert len(steps) > 10
    for predicted, passed in steps:
        assert not predicted & passed
        assert passed == training_pairs - predicted  # so no held-out edge does either


def test_that_check_sees_a_leak(monkeypatch):
    sample = neighbourhoods.Neighbourhoods.sample
    monkeypatch.setattr(
        neighbourhoods.Neighbourhoods, "sample", lambda *given: sample(*given[:-1], None)
    )
    steps, _ = watched_training(monkeypatch)
    assert all(predicted <= passed for predicted, passed in steps)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_trains_on_an_encoder_and_saves(name, tmp_path):
    run = dglkepa.fit(
        random_facts(0), name, encoder="rgcn", dim=6, epochs=3, circles=0, out=tmp_path
    )
    assert Run.load(tmp_path).evaluate() == run.evaluate()
    assert run.model.entity_encoder.layers[0].h_bias.abs().sum() > 0


def test_an_encoder_learns(cli, tmp_path):
    options = "--encoder", "rgcn", "--dim", 32, "--epochs", 12, "--set", "checks=1", "--json"
    found = cli("train", VILLAGE, "--out", tmp_path, *options).json
    assert found["encoder"] == "rgcn"
    assert found["filtered"]["mrr"] > 0.4  # chance is 0.02


def test_the_saved_vectors_are_the_formula_over_all_training_edges(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "_EDGES_AT_ONCE", 40)
    facts = random_facts(1)
    model = dglkepa.fit(facts, "transe", encoder="rgcn", dim=4, epochs=2, fanout=2).measured_model
    inputs, (layer,) = model.entity_encoder.inputs, model.entity_encoder.layers
    matrices = [torch.block_diag(*row.view(2, 2, 2)) for row in layer.linear_r.W]
    inbox = [[] for _ in facts.entities]
    for head, relation, tail in facts.train:
        inbox[tail].append(inputs[head] @ matrices[relation])
        inbox[head].append(inputs[tail] @ matrices[relation + 3])
    means = torch.stack([torch.stack(messages).mean(0) for messages in inbox])
    assert_close(
        model.entities["embedding"].data, means + inputs @ layer.loop_weight + layer.h_bias
    )


def test_a_resumed_run_is_the_unbroken_one(tmp_path):
    facts, settings = random_facts(0), {"encoder": "rgcn", "dim": 4, "epochs": 6, "fanout": 2}
    unbroken = dglkepa.fit(facts, warm_start=0.5, **settings)
    stop = {"on_step": lambda trainer: trainer.progress.step == 2}
    dglkepa.fit(facts, warm_start=0.5, out=tmp_path, **stop, **settings)
    resumed = dglkepa.fit(facts, out=tmp_path, resume=True, refit=True)
    assert_close(
        resumed.measured_model.state_dict(), unbroken.measured_model.state_dict(), rtol=0, atol=0
    )
    assert resumed.summary()["refitted"]


def shop(items, seed):
    """Items of five kinds. An item's noisy features tell its shelf, and a box holds its like."""
    random = np.random.default_rng(seed)
    features = {f"shelf{kind}": np.eye(11)[5 + kind] for kind in range(5)}
    triples = []
    for item in items:
        features[f"item{item}"] = np.eye(11)[item % 5] + 0.1 * random.normal(size=11)
        features[f"box{item}"] = np.eye(11)[10]
        triples += [
            (f"item{item}", "on", f"shelf{item % 5}"),
            (f"box{item}", "on", f"shelf{item % 5}"),
        ]
        triples.append((f"box{item}", "holds", f"item{item}"))
    return triples, features


@pytest.fixture(scope="module")
def shop_run():
    triples, features = shop(range(100), 0)
    return dglkepa.fit(triples, "distmult", features=features, dim=32, epochs=40, checks=2)


def test_features_and_neighbours_place_entities_that_training_never_saw(shop_run, tmp_path):
    shop_run.save(tmp_path / "first")
    _, features = shop(range(130), 0)
    known = shop(range(100), 0)[0] + [(f"box{n}", "holds", f"item{n}") for n in range(100, 120)]
    features = {
        name: row
        for name, row in features.items()
        if name not in [f"box{n}" for n in range(120, 130)]
    }
    Run.load(tmp_path / "first").apply_to(known, features).save(tmp_path / "second")
    run = Run.load(tmp_path / "second")

    def right(kind, numbers):
        found = [run.predict(f"{kind}{n}", "on", k=1)[0].tail == f"shelf{n % 5}" for n in numbers]
        return np.mean(found)

    assert right("item", range(120, 130)) >= 0.8  # with no edge at all; chance is 0.2 at best
    assert right("box", range(100, 120)) >= 0.8  # all boxes have the same features


def test_applying_a_run_to_its_own_graph_changes_no_metric(shop_run):
    again = shop_run.apply_to(*shop(range(100), 0))
    assert again.evaluate().filtered == pytest.approx(shop_run.evaluate().filtered)


def test_features_in_every_form_give_one_run(tmp_path, cli):
    data = dglkepa.load(random_facts(0))
    rows, names = torch.randn(30, 3), data.entities.names
    data[0].ndata["feat"] = rows
    frame = pd.DataFrame(rows.numpy(), index=names)[::-1]
    np.savez(tmp_path / "f.npz", name=frame.index.to_list(), embedding=frame.to_numpy())
    columns = {"name": frame.index, "embedding": list(frame.to_numpy())}
    pd.DataFrame(columns).to_parquet(tmp_path / "f.parquet")
    forms = [rows, "feat", frame, dict(zip(names, rows, strict=True)), *tmp_path.iterdir()]
    first, *others = (dglkepa.fit(data, features=form, dim=4, epochs=1).model for form in forms)
    for other in others:
        assert_close(other.state_dict(), first.state_dict(), rtol=0, atol=0)


def test_node_types_may_have_features_of_different_widths():
    users = torch.arange(40)
    graph = dgl.heterograph(
        {("user", "likes", "film"): (users.repeat(2), torch.cat([users % 4, 4 + users % 3]))}
    )
    graph.nodes["user"].data["x"], graph.nodes["film"].data["x"] = torch.randn(40, 2), torch.eye(7)
    assert dglkepa.fit(graph, features="x", dim=4, epochs=1).recipe.feature_width == 9
    del graph.nodes["film"].data["x"]
    with pytest.raises(InputError, match="'film' needs a row"):
        dglkepa.fit(graph, features="x")


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.zeros((29, 2)), "29 rows"),
        (np.full((30, 2), np.nan), "missing or infinite"),
        ({"e0": [1.0]}, "no features: 29"),
        ({"e0": [1.0], "e1": [1.0, 2.0]}, "as many for each"),
        ("feat", "neither a file"),
        (VILLAGE, "Parquet or .npz"),
    ],
)
def test_bad_features_get_a_plain_error(features, message):
    with pytest.raises(InputError, match=message):
        dglkepa.fit(random_facts(0), features=features)


def test_what_an_encoder_cannot_take(shop_run):
    triples, features = shop(range(5), 0)
    with pytest.raises(InputError, match="has no relation 'near'"):
        shop_run.apply_to([*triples, ("item0", "near", "item1")], features)
    with pytest.raises(InputError, match="11 features"):
        shop_run.apply_to(triples, {name: row[:3] for name, row in features.items()})
    with pytest.raises(InputError, match="fitted with `features`"):
        dglkepa.fit(triples, dim=4, epochs=1).apply_to(triples, features)
