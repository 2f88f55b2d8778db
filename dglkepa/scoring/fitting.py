"""Fitting the scorer on facts that the model never saw. The test set is not read."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from dglkepa.data.disk import joined
from dglkepa.data.facts import Facts, Triples, no_triples
from dglkepa.data.mirrors import Mirrors
from dglkepa.data.options import ReadOptions
from dglkepa.data.splitting import hold_out
from dglkepa.data.triples import Queries, distinct
from dglkepa.lexical.model import TextModel
from dglkepa.nn.base import EdgeModel
from dglkepa.rules.mining import Rules, mine
from dglkepa.sampling.mistakes import mistakes
from dglkepa.scoring.calibration import calibrate
from dglkepa.scoring.learnt import Learnt
from dglkepa.scoring.newcomers import Backtests, Newcomers
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.ranker import Lists, Ranker
from dglkepa.scoring.reading import Reading
from dglkepa.scoring.scorer import Scorer, in_batches
from dglkepa.training.recipe import Recipe
from dglkepa.training.refitting import quick_model

FEWEST_FACTS, ENOUGH_FACTS = 15, 50
"""Of held-out facts. With fewer than the first there is no ranker."""
_MOST_FACTS, _DISTANCES = 20_000, 450_000_000
_ENOUGH_EPOCHS, _LEAST_PATIENCE = 10, 0.2
MOST_EXAMPLES = 6000
"""Of true triples, for a classifier."""
ENOUGH_FALSE = 50
"""With fewer labelled false triples than this, and than true ones, generated ones join them."""


def fit_scorer(
    model: EdgeModel,
    facts: Facts,
    recipe: Recipe,
    rules: Rules | None = None,
    text_model: TextModel | None = None,
) -> Learnt:
    """`rules` from the training facts, and the rest from the validation facts. Where those are few,
    some training facts join them, and a quick model that never saw them stands in."""
    effort, random = recipe.circles or 1, np.random.default_rng(0)
    facts = replace(facts, test=no_triples(), false_test=no_triples())
    if len(facts.held_out("valid")) < ENOUGH_FACTS:
        backtest = _with_hidden_facts(facts)
        if len(backtest.held_out("valid")) >= FEWEST_FACTS and len(backtest.train) < len(
            facts.train
        ):
            facts, model = backtest, quick_model(model, backtest, recipe)
    # After a few epochs on a large graph, the scorer should not take far longer than they did.
    patience = min(1, max(_LEAST_PATIENCE, recipe.epochs / _ENOUGH_EPOCHS))
    sample: float = 2 * recipe.validation_triples
    if model.has_fast_path():
        most = min(_MOST_FACTS, _DISTANCES // len(facts.entities))
        sample = max(min(sample, MOST_EXAMPLES // 4), patience * max(sample, most))
    count = math.ceil(effort * sample)
    given, valid = _with_some_mirrors(facts)
    valid, index = random.permutation(valid)[:count], facts.index(given)
    reading = Reading.fit(facts, recipe, text_model)
    newcomers = Newcomers.chosen(facts, given, reading, len(valid) // 4)
    reading = reading.with_text_map(facts, newcomers.rest)
    learnt = Learnt(rules or mine(index.graph, effort, facts.target, patience), reading=reading)
    scorer = Scorer(model, facts, index, learnt)
    if len(valid) >= FEWEST_FACTS:
        scorer.learnt = with_ranker(scorer, valid, newcomers.queries(scorer, recipe))
    scorer.learnt = with_classifier(scorer, valid, facts.false_valid)

    # A wrong fact may stand in the place of a true one, or beside it.
    both = np.concatenate(
        [
            valid[: MOST_EXAMPLES // 2],
            given[random.choice(len(given), min(len(given), count, MOST_EXAMPLES), replace=False)],
        ]
    )
    false = mistakes(both, joined([facts.train, facts.valid]), facts, random)
    return replace(scorer.learnt, known_triples=_classifier(scorer, both, false, with_model=False))


def _with_hidden_facts(facts: Facts) -> Facts:
    """With a tenth of the training facts in valid, or with a target a fifth of its facts."""
    options = ReadOptions(
        split=(min(0.1 * (1 + bool(facts.target)), _MOST_FACTS / len(facts.train)), 0)
    )
    mirrors = Mirrors(facts.train, len(facts.entities), len(facts.relations))
    split = hold_out(replace(facts, valid=no_triples()), no_triples(), options, mirrors)
    return replace(facts, train=split.train, valid=np.concatenate([facts.valid, split.valid]))


def _with_some_mirrors(facts: Facts) -> tuple[Triples, Triples]:
    """The facts to judge by, and those to fit on.

    Our split holds a fact out with its mirror. A mirror is the best evidence there is for a
    missing fact, though, so in half of such pairs one fact becomes evidence for the other.
    """
    valid = distinct(facts.held_out("valid"))
    valid = valid[~facts.among(valid, facts.train[facts.among(facts.train, valid)])]
    leaders = Mirrors(valid, len(facts.entities), len(facts.relations)).leaders()
    if leaders is None:
        return facts.train, valid
    moved = (
        (leaders != np.arange(len(valid)))
        & (leaders % 2 == 0)
        & ~np.isin(valid[:, 1], facts.undirected)
    )
    return joined([facts.train, valid[moved]]), valid[~moved]


def with_ranker(scorer: Scorer, valid: Triples, more: Backtests = ()) -> Learnt:
    """`more` has further queries to fit on, each with its scorer and its true answers."""
    facts = scorer.facts
    lacking = Queries.both_ways(valid, len(facts.relations))
    queries = map(np.concatenate, zip(lacking, _complete_queries(facts, len(valid)), strict=True))
    parts: list[tuple[Pairs, Any, Any, Any]] = []
    for own, questions, truth in (scorer, Queries(*queries), facts.index(facts.valid)), *more:
        asked, _ = Pairs.of(questions, own.index)
        for rows, (pairs, columns, _) in own.shortlists(*asked[:2]):
            true = truth.has(pairs.flat())
            missed = np.diff(asked.starts)[rows] - np.bincount(
                pairs.owners, true, len(pairs.anchor)
            )
            parts.append((pairs, columns.astype(np.float16), true, missed.clip(0)))
    pairs = Pairs.joined([each[0] for each in parts])
    columns, true, missed = (np.concatenate([each[at] for each in parts]) for at in (1, 2, 3))
    del parts
    if not true.any():
        return scorer.learnt
    start = {
        scorer.column(scorer.distance, "surprise"): -0.5,
        scorer.column(scorer.paths, "log share"): 0.5,
    }
    ranker = Ranker.fit(
        Lists(columns, true, pairs.starts, pairs.relation, missed), 2 * len(facts.relations), start
    )
    scores = ranker.scores(columns, pairs.relation[pairs.owners])
    inputs = np.column_stack([scores, pairs.log_sums(scores)[pairs.owners]])
    # Users read the head of a list, so that is where the probabilities must hold.
    head = pairs.places(scores) < 10
    return replace(scorer.learnt, ranker=ranker, calibration=calibrate(inputs[head], true[head]))


def _complete_queries(facts: Facts, count: int) -> Queries:
    """Some that have answers and lack none. From these the ranker learns to say "none of these",
    as it must where both of a person's parents are known."""
    random, train = np.random.default_rng(0), facts.held_out("train")
    rows = random.choice(len(train), min(len(train), count), replace=False)
    queries = Queries.both_ways(train[rows], len(facts.relations))
    complete = np.flatnonzero(facts.index(facts.valid).counts(*queries[:2]) == 0)
    return queries.pick(random.permutation(complete)[: count // 2])


def with_classifier(scorer: Scorer, true: Triples, false: Triples) -> Learnt:
    """With `new_triples` fitted on these, which the model must not have seen."""
    facts, random = scorer.facts, np.random.default_rng(0)
    known = joined([facts.train, facts.valid, true])
    source = (
        "true validation triples" if len(true) else "training facts, for want of validation triples"
    )
    true, false = (
        random.permutation(each)[:MOST_EXAMPLES]
        for each in (true if len(true) else facts.train, false)
    )
    made = (
        false[:0]
        if len(false) >= min(ENOUGH_FALSE, len(true))
        else mistakes(true, known, facts, random)
    )
    examples = {
        source: len(true),
        "labelled false ones": len(false),
        "generated false ones": len(made),
    }
    network = _classifier(scorer, true, np.concatenate([false, made]), with_model=True)
    return replace(scorer.learnt, new_triples=network, examples=examples)


def _classifier(scorer: Scorer, true: Triples, false: Triples, with_model: bool) -> Ranker | None:
    """A ranker on lists of one triple, where "none of these" says that it is false."""
    if not len(false):
        return None
    triples = np.concatenate([true, false])
    batches = in_batches(triples, np.arange(len(triples)))
    columns = np.concatenate([scorer.triple_columns(triples[rows], with_model) for rows in batches])
    order = np.concatenate(batches)
    labels = order < len(true)
    lists = Lists(columns, labels, np.arange(len(order) + 1), triples[order, 1], 1.0 - labels)
    network = Ranker.fit(lists, len(scorer.facts.relations), {0: 0.3, 1: 0.3})
    network.linear.data[0] -= np.log(len(true) / len(false))
    return network
