"""A run's scorers, each set up when it is first needed."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from dglkepa.api.saving import RunState
from dglkepa.data.disk import counted
from dglkepa.data.facts import Facts
from dglkepa.data.index import TripleIndex
from dglkepa.nn.base import EdgeModel
from dglkepa.scoring.evidence.distance import Distance
from dglkepa.scoring.fitting import fit_scorer, with_classifier
from dglkepa.scoring.learnt import Learnt
from dglkepa.scoring.scorer import Scorer
from dglkepa.storage.folder import damaged
from dglkepa.storage.kept import kept, kept_path
from dglkepa.tasks.checking import judge_all
from dglkepa.tasks.examples import Examples


class Scorers:
    """`answering` knows all facts. `measured` knows the training facts alone."""

    def __init__(self, state: RunState, folder: Path | None) -> None:
        self.state, self.facts, self.folder = state, state.facts, folder
        self.model = state.final_model or state.model

    @property
    def needs_fitting(self) -> bool:
        """Runs of format 1 were saved without a scorer, and so are interrupted ones."""
        return not (self.state.learnt or (self._kept_scorer and self._kept_scorer.exists()))

    @cached_property
    def learnt(self) -> Learnt:
        state = self.state
        if state.learnt:
            return state.learnt
        tensors = kept(
            self._kept_scorer,
            lambda: fit_scorer(state.model, self.facts, state.recipe_as_trained).to_tensors(),
        )
        try:
            return Learnt.from_tensors(tensors, len(self.facts.relations))
        except (ValueError, LookupError, TypeError, RuntimeError):
            raise damaged(self.folder or Path(), f"delete {self._kept_scorer}") from None

    def state_with_scorer(self) -> RunState:
        """Unless its recipe wants none. Nothing is written to the run's folder."""
        if not self.state.recipe.circles:
            return self.state
        source = Scorers(self.state, None) if self.needs_fitting else self
        return replace(self.state, learnt=source.learnt)

    @cached_property
    def answering(self) -> Scorer:
        return Scorer(self.model, self.facts, self._index, self.learnt)

    @cached_property
    def measured(self) -> Scorer:
        return self.measuring(self.state.model, self.facts)

    def measuring(self, model: EdgeModel, facts: Facts) -> Scorer:
        return Scorer(model, facts, facts.index(facts.train), self.learnt)

    def for_queries(
        self, circles: bool, explain: bool
    ) -> tuple[Scorer | Distance, tuple[str, ...]]:
        """What orders the answers to queries, and a note if that is less than was asked for."""
        plain = Distance(self.model, self._index, self.facts.candidates)
        note = "Ordered by the distance alone: "
        beside = ("The reasons are the scorer's, and had no part in this order.",) * explain
        if not circles:
            return plain, beside
        if not self.state.recipe.circles:
            return plain, (note + "the run was trained without a scorer.", *beside)
        if not self.learnt.ranker:
            return plain, (note + "the graph has too few facts to fit a scorer on.", *beside)
        return self.answering, ()

    def calibrated(self, scorer: Scorer, valid: Examples) -> Scorer:
        """`scorer`, with its odds for new triples fitted on a user's own examples."""
        return scorer.having(with_classifier(self.measured, valid.true, valid.false))

    @cached_property
    def odds_of_facts(self) -> np.ndarray:
        sources = (
            torch.from_numpy(self.facts.known()),
            *dict(sorted(self.learnt.to_tensors().items())).values(),
        )
        path = kept_path(self.folder, "doubtful", sources)
        return kept(path, lambda: {"odds": torch.from_numpy(judge_all(self.answering))})[
            "odds"
        ].numpy()

    @cached_property
    def unlearnt(self) -> np.ndarray:
        """The entities whose vectors have nothing to go on."""
        facts = self.facts
        uses = (
            facts.degrees
            if self.state.final_model
            else counted(facts.train[:, ::2], len(facts.entities))
        )
        return (uses == 0) & (not self.state.recipe.feature_width)

    @cached_property
    def _index(self) -> TripleIndex:
        return self.facts.index(self.facts.train, self.facts.valid, self.facts.test)

    @cached_property
    def _kept_scorer(self) -> Path | None:
        triples = map(torch.from_numpy, (self.facts.train, self.facts.valid))
        return kept_path(self.folder, "scorer", [*triples, *self.state.model.parameters()])
