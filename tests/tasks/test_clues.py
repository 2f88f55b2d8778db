import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.data.facts import Facts
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.nn import TransDPA
from dglkepa.tasks.calibration import Calibration, calibration_error, probabilities
from dglkepa.tasks.clues import GENERAL, PARTICULAR, Clues

triples = st.tuples(st.integers(0, 5), st.integers(0, 1), st.integers(0, 5))


def clues_of(known, triple):
    names = Vocabulary("abcdef", "entity"), Vocabulary("rs", "relation")
    facts = Facts(*names, np.array(sorted(known)))
    torch.manual_seed(0)
    model = TransDPA(6, 2, 4, readout=False)
    (row,) = Clues(model, facts, facts.train).of(np.array([triple]))
    return model, dict(zip([*GENERAL, *PARTICULAR], row, strict=True))


@given(st.sets(triples, min_size=1, max_size=10), triples, st.booleans())
def test_clues_against_brute_force(known, triple, held):
    known = known | {triple} if held else known
    model, found = clues_of(known, triple)
    (head, relation, tail), others = triple, known - {triple}

    rivals = [
        (head, relation, t) for t in range(6) if t != tail and (head, relation, t) not in known
    ]
    own, *rest = model.triple_distances(torch.tensor([triple, *rivals])).tolist()
    assert found["distance"] == pytest.approx(own)
    assert np.exp(found["tail rank"]) == pytest.approx(1 + sum(each < own for each in rest))
    assert np.exp(found["tail surprise"]) == pytest.approx(
        sum(np.exp(own - each) for each in rest), rel=1e-4, abs=1e-9
    )
    heads = [h for h, r, t in others if (r, t) == (relation, tail)]
    assert np.expm1(found["heads of the tail"]) == pytest.approx(len(heads))

    def traits(entity):
        outward = {("to", r, t) for h, r, t in known if h == entity}
        return outward | {("from", r, h) for h, r, t in known if t == entity}

    overall = (len(heads) + 0.5) / (sum(r == relation for _, r, _ in known) + 1)
    rates = [overall]
    for trait in traits(head) - {("to", relation, tail)}:
        tails = [t for h, r, t in known if r == relation and h != head and trait in traits(h)]
        rates.append((tails.count(tail) + 10 * overall) / (len(tails) + 10))
    assert np.exp(found["tail likeness"]) == pytest.approx(np.mean(rates))


def test_a_fact_turned_round_clashes_unless_others_are_too():
    chain = {(0, 0, 1), (2, 0, 3), (4, 0, 5)}
    assert clues_of(chain, (1, 0, 0))[1]["clash"] == pytest.approx(np.log1p(3))
    found = clues_of(chain | {(3, 0, 2)}, (1, 0, 0))[1]
    assert found["clash"] == 0 < found["pattern strength"]


@pytest.mark.parametrize("false_share", [0.5, 0.9])
def test_calibration_finds_the_true_posterior(false_share):
    # Unit normals at -1 and 1 have the log odds 2x. In relation 1 the sides are swapped.
    random = np.random.default_rng(0)
    labels, relations = random.random(20_000) < 0.7, random.integers(2, size=20_000)
    clues = np.zeros((20_000, len([*GENERAL, *PARTICULAR])))
    sign = 1 - 2 * relations
    clues[:, -1] = sign * random.normal(2.0 * labels - 1)
    odds = Calibration.fit(clues, relations, labels, 2).log_odds(clues, relations)
    exact = 1 / (1 + false_share / (1 - false_share) * np.exp(-2 * sign * clues[:, -1]))
    assert np.abs(probabilities(odds, false_share) - exact).max() < 0.03


def test_calibration_error_worked_by_hand():
    predicted, labels = np.array([0.92, 1.0, 0.15, 0.15]), np.array([True, False, False, False])
    assert calibration_error(predicted, labels) == pytest.approx((0.46 + 0.15) / 2)
