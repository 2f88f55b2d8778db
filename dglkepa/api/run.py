"""A trained model with its names and facts: what `fit` gives, and what a run folder holds."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa.api.saving import KIND, RunState, read_state, write_state
from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.evaluation.link_prediction import evaluate
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.nn.base import EdgeModel
from dglkepa.storage.folder import check_target
from dglkepa.structure.evidence import Evidence
from dglkepa.tasks.prediction import Answerer, Prediction, Predictions
from dglkepa.tasks.queries import Name, query_ids
from dglkepa.training.loop import Progress
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import WARM_START


class Run:
    """Evaluates, predicts by name and saves itself. It needs no data files."""

    def __init__(self, state: RunState, folder: Path | None = None) -> None:
        self.state = state
        self.folder = folder
        """Where it was last saved or loaded."""

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Run":
        """Open a run folder. No code in it is run."""
        folder = Path(path).expanduser()
        return cls(read_state(folder), folder.resolve())

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write a run folder, atomically. Another run there is replaced only with `overwrite`."""
        folder = Path(path).expanduser()
        check_target(folder, overwrite or folder.resolve() == self.folder, KIND)
        write_state(folder, self.state)
        self.folder = folder.resolve()

    @property
    def facts(self) -> Facts:
        return self.state.facts

    @property
    def recipe(self) -> Recipe:
        return self.state.recipe

    @property
    def progress(self) -> Progress:
        """The learning curve (`history`), the epochs of each stage and the time taken."""
        return self.state.checkpoint.progress

    @property
    def model(self) -> EdgeModel:
        """The model that answers: the last fit on all facts, if there was one."""
        return self.state.final_model or self.state.model

    @property
    def measured_model(self) -> EdgeModel:
        """The model that never saw the held-out triples, on which everything is measured."""
        return self.state.model

    def evaluate(self, split: str = "test") -> Evaluation:
        """Rank every triple of the `test` or `valid` split, afresh."""
        return evaluate(self.measured_model, self.facts, split)

    def predict(
        self,
        head: Name | None = None,
        relation: Name | tuple[str, str, str] | None = None,
        tail: Name | None = None,
        k: int = 10,
        include_known: bool = False,
        explain: bool = False,
    ) -> Predictions:
        """The `k` best tails for a `head`, or heads for a `tail`. Known facts are left out unless
        asked for. With `explain`, each answer carries its supporting evidence."""
        if relation is None:
            raise InputError("Give the relation to predict along.")
        if k < 1:
            raise InputError(f"The number of answers must be at least 1, not {k}.")
        anchor, directed = query_ids(self.facts, head, relation, tail)
        ((_, answers),) = self.answerer.best(
            np.array([anchor]), np.array([directed]), k, include_known
        )
        if explain:
            answers = [self._explained(answer) for answer in answers]
        return Predictions(answers, self.facts.display_names)

    @cached_property
    def answerer(self) -> Answerer:
        return Answerer(self.model, self.facts)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.facts, self.facts.known())

    def _explained(self, answer: Prediction) -> Prediction:
        entity, relation = self.facts.entities.id, self.facts.relations.id(answer.relation)
        found = self.evidence.explain(entity(answer.head), relation, entity(answer.tail))
        return replace(answer, explanation=found)

    def summary(self) -> dict[str, Any]:
        """What was trained, for how long, and which weights were kept."""
        kept, progress = self.state.kept, self.progress
        epochs = sum(count for stage, count in progress.epochs.items() if stage != WARM_START)
        return {
            "model": self.recipe.model,
            "recipe": self.recipe.name,
            "dim": self.recipe.dim,
            "readout": getattr(self.model, "reads_out", False),
            "epochs": int(epochs) if round(epochs, 6).is_integer() else round(epochs, 3),
            "train_seconds": progress.train_seconds,
            "ending": progress.ending or "stopped",
            "kept_stage": kept.stage,
            "kept_epoch": kept.epoch,
            "valid_mrr": kept.score,
            "refitted": self.state.final_model is not None,
        }

    def __repr__(self) -> str:
        about = self.summary()
        form = "diagonal " * (self.recipe.diagonal and self.recipe.model.startswith("transr"))
        score = "" if about["valid_mrr"] is None else f", validation MRR {about['valid_mrr']:.3f}"
        lines = [
            f"{form}{about['model']} {'with' if about['readout'] else 'without'} readout, "
            f"n = {about['dim']}, recipe {about['recipe']}: {about['ending']} after "
            f"{about['epochs']:g} epochs and {about['train_seconds']:.1f} s of steps.",
            f"Kept epoch {about['kept_epoch']:.4g} of the stage '{about['kept_stage']}'{score}.",
        ]
        if about["refitted"]:
            lines.append("Then fitted on all facts. Metrics are those of the weights before that.")
        return "\n".join(lines)
