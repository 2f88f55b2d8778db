"""A trained model with its names and facts: what `fit` gives, and what a run folder holds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any
from weakref import ref

import numpy as np

from dglkepa._dgl import dgl
from dglkepa.api.destination import claimed_for_run, replace_run
from dglkepa.api.saving import RunState, read_state, write_state
from dglkepa.api.scorers import Scorers
from dglkepa.api.seen import Seen
from dglkepa.api.texts import node_features
from dglkepa.api.updating import applied, updated
from dglkepa.data.candidates import Candidates
from dglkepa.data.changes import changed
from dglkepa.data.facts import Facts
from dglkepa.data.graph import to_heterograph
from dglkepa.data.io.tables import read_triples
from dglkepa.data.names import Name, Names, RelationName
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.lexical.model import TextModel
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.registry import model_class
from dglkepa.nn.translational import Translational
from dglkepa.ops import threads as using_threads
from dglkepa.ops.devices import usable_device
from dglkepa.rules.wording import Wording
from dglkepa.scoring.calibration import check_false_share
from dglkepa.scoring.scorer import Scorer
from dglkepa.storage.folder import MANIFEST
from dglkepa.tasks.all_pairs import all_pairs as every_pair
from dglkepa.tasks.annotation import annotate
from dglkepa.tasks.answers import Predictions
from dglkepa.tasks.checking import doubtful, links, score_table
from dglkepa.tasks.classification import Classification, classify
from dglkepa.tasks.examples import read_examples
from dglkepa.tasks.export import Export, export
from dglkepa.tasks.fixed_candidates import measure_among
from dglkepa.tasks.measuring import measure
from dglkepa.tasks.missing import missing_facts
from dglkepa.tasks.neighbours import Neighbours, nearest_entities
from dglkepa.tasks.prediction import Predictor
from dglkepa.tasks.queries import candidate_ids, check_count, query_ids
from dglkepa.tasks.remarks import explained, with_caution, with_doubts
from dglkepa.tasks.rule_list import RuleList, listed_rules
from dglkepa.training.progress import WARM_START, Progress, stage_title
from dglkepa.training.recipe import Recipe


class Run:
    """Evaluates, predicts, checks facts and saves itself. It needs no data files."""

    def __init__(self, state: RunState, folder: Path | None = None) -> None:
        self.state = state
        self.folder = folder
        """Where it was last saved or loaded."""
        self._manifest = _manifest_in(folder)
        vars(state.model)["seen"] = Seen(state.facts)
        if final := state.final_model:
            vars(final)["seen"] = Seen(state.facts, state.model, ref(final))

    @classmethod
    def load(cls, path: str | PathLike[str], model: type[EdgeModel] | None = None) -> Run:
        """Open a run folder. No code in it is run.

        Args:
            path: The folder.
            model: For a model of your own, its class.
        """
        folder = Path(path).expanduser()
        return cls(read_state(folder, model and model_class(model)), folder.resolve())

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write a run folder, atomically.

        Args:
            path: The folder.
            overwrite: Replace another run there.
        """
        folder = Path(path).expanduser()
        with self._claimed(folder.resolve(), overwrite):
            (replace_run if overwrite else write_state)(folder, self.state)
            self.folder, self._manifest = folder.resolve(), _manifest_in(folder)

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

    def evaluate(
        self,
        split: str = "test",
        device: str | None = None,
        on: Any = None,
        negatives: Any = None,
        options: ReadOptions | None = None,
    ) -> Evaluation:
        """Rank every held-out triple afresh, as head and as tail.

        Args:
            split: "test" or "valid".
            device: "cpu" (the default), "cuda" or "cuda:N".
            on: Another graph, whose triples are ranked as `apply_to` gives it.
            negatives: A file, data frame or list. Each answer is ranked among its own of those
                alone.
            options: How to read files, as a `ReadOptions`.
        """
        if on is not None:
            return self.apply_to(on, options=options).evaluate(split, device, None, negatives)
        model = self.measured_model.computing_on(usable_device(device))
        scorer = self.scorer_for(model, self.facts)
        if negatives is None:
            return measure(model, self.facts, split, scorer)
        return measure_among(model, self.facts, split, scorer, negatives, options or ReadOptions())

    def predict(
        self,
        head: Name | None = None,
        relation: RelationName | None = None,
        tail: Name | None = None,
        k: int | None = None,
        include_known: bool = False,
        explain: bool = False,
        circles: bool = True,
        candidates: Any = None,
        all_pairs: bool = False,
    ) -> Predictions:
        """Given two parts of a triple, the best answers for the third.

        Args:
            head: An entity's id, display name or synonym.
            relation: A relation's name.
            tail: As `head`.
            k: How many. By default 10, or with `all_pairs` all.
            include_known: List facts that the graph has, too.
            explain: Give each row its reasons.
            circles: Without it, answers are ordered by the distance alone.
            candidates: A file or a list of the only entities that may answer.
            all_pairs: Given a relation alone, list its new pairs.
        """
        check_count(count := 10 if k is None else k)
        (among, notes), scorers = self._candidates(candidates, None), self.scorers
        if all_pairs:
            if (
                relation is None
                or (head, tail) != (None, None)
                or not circles
                or (explain and not k)
            ):
                raise InputError(
                    "--all-pairs takes a relation, and no head, tail or --no-circles. With "
                    "--explain it needs --top."
                )
            number = self._names.relation(relation)
            found = every_pair(scorers.answering, scorers.measured, number, k, include_known, among)
            return self._finished(found, notes, explain)
        if [head, relation, tail].count(None) != 1:
            raise InputError("Give two of head, relation and tail. The third is predicted.")
        if relation is None:
            if among:
                raise InputError("Candidates are entities: ask for a head or a tail with them.")
            start, end = (self._names.entity(str(name)) for name in (head, tail))
            return self._finished(
                links(scorers.answering, start, end, count, include_known), (), explain
            )
        anchor, directed = np.array([query_ids(self._names, head, relation, tail)]).T
        judge, plain = scorers.for_queries(circles, explain)
        _, answers = Predictor(self.facts, judge, count, include_known, among).predictions(
            anchor, directed
        )
        return self._finished(
            Predictions(answers, self.facts), notes + plain, explain, [head is None] * len(answers)
        )

    def predict_many(
        self,
        queries: Any,
        k: int = 10,
        include_known: bool = False,
        explain: bool = False,
        options: ReadOptions | None = None,
        circles: bool = True,
        candidates: Any = None,
    ) -> Predictions:
        """Answer many queries at once.

        Args:
            queries: A file, data frame or list of triples whose head or tail is empty or "?".
            k: How many answers each gets.
            include_known: List facts that the graph has, too.
            explain: Give each row its reasons.
            options: How to read files, as a `ReadOptions`.
            circles: Without it, answers are ordered by the distance alone.
            candidates: A file or a list of the only entities that may answer.
        """
        check_count(k)
        (among, notes), (judge, plain) = (
            self._candidates(candidates, options),
            self.scorers.for_queries(circles, explain),
        )
        found, for_heads = Predictor(self.facts, judge, k, include_known, among).answer_file(
            queries, self._names, options
        )
        return self._finished(found, notes + plain, explain, for_heads)

    def rules(self, relation: RelationName | None = None, k: int | None = None) -> RuleList:
        """The scorer's path rules in words, the surest first.

        Args:
            relation: Only this one.
            k: How many. By default all.
        """
        if k is not None:
            check_count(k, "rules")
        only = None if relation is None else self._names.relation(relation)
        return listed_rules(self.scorers.learnt.rules, Wording(self.facts), only, k)

    def neighbours(self, entity: Name, k: int = 10) -> Neighbours:
        """The entities whose embeddings are nearest by cosine.

        Args:
            entity: Its id, display name or synonym.
            k: How many.
        """
        check_count(k)
        return nearest_entities(self.model, self.facts, self._names.entity(entity), k)

    def classify(
        self, valid: Any = None, test: Any = None, seed: int = 0, options: ReadOptions | None = None
    ) -> Classification:
        """Call triples true or false, by a threshold for each relation.

        Args:
            valid: A file, data frame or list to fit the thresholds on. By default the run's own.
            test: The triples to call, likewise.
            seed: Seeds generated false triples.
            options: How to read files, as a `ReadOptions`.
        """
        fitting = read_examples(self.facts, "valid", valid, options)
        tested = read_examples(self.facts, "test", test, options)
        scorer = self.scorers.measured
        if valid is not None and len(fitting.true):
            scorer = self.scorers.calibrated(scorer, fitting)
        return classify(scorer, fitting, tested, seed)

    def score(
        self,
        triples: Any,
        false_share: float = 0.5,
        valid: Any = None,
        options: ReadOptions | None = None,
    ) -> Predictions:
        """The probability that each triple is true.

        Args:
            triples: A file, data frame or list.
            false_share: The share of them that you expect to be false.
            valid: Examples to fit the probabilities on, in place of the run's validation set.
            options: How to read files, as a `ReadOptions`.
        """
        check_false_share(false_share)
        table = read_triples(triples, options)
        scorer, notes = self.scorers.answering, tuple[str, ...]()
        if valid is not None:
            examples = read_examples(self.facts, "valid", valid, options)
            scorer, notes = self.scorers.calibrated(scorer, examples), examples.notes
        return self._finished(score_table(scorer, table, self._names, false_share), notes)

    def doubtful(
        self,
        k: int = 20,
        relation: RelationName | None = None,
        false_share: float = 0.05,
        explain: bool = False,
    ) -> Predictions:
        """The graph's least plausible facts, each with its probability of being true.

        Args:
            k: How many.
            relation: Only this one.
            false_share: The share of the graph's facts that you expect to be false.
            explain: Give each row what it lacks, and what might stand in its place.
        """
        check_count(k)
        check_false_share(false_share)
        only = None if relation is None else self._names.relation(relation)
        scorer = self.scorers.answering
        found = doubtful(scorer, self.scorers.odds_of_facts, k, only, false_share)
        return with_doubts(found, scorer) if explain else found

    def missing(
        self,
        k: int = 20,
        relation: RelationName | None = None,
        queries: int | None = None,
        explain: bool = False,
    ) -> Predictions:
        """The most plausible facts that the graph lacks.

        Args:
            k: How many.
            relation: Only this one. By default the run's target, or all.
            queries: How many queries to search. By default as many as take some seconds.
            explain: Give each row its reasons.
        """
        check_count(k)
        if queries is not None:
            check_count(queries, "queries")
        relations = self.facts.target if relation is None else (self._names.relation(relation),)
        found = missing_facts(self.scorers.answering, self.scorers.measured, k, relations, queries)
        return self._finished(found, (), explain)

    def export(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        parts: str | Sequence[str] | None = None,
        overwrite: bool = False,
    ) -> Export:
        """Write vectors of shape (rows, dim), with their names.

        Args:
            path: A folder, or a file that ends in .parquet, .npz or .tsv and takes one part.
            format: "parquet", "numpy" or "tsv".
            parts: Any of "entities", "relations" and "edges".
            overwrite: Replace files that exist.
        """
        return export(self.model, self.facts, path, format, parts, overwrite)

    def annotate(self, graph: dgl.DGLGraph | None = None, prefix: str = "") -> dgl.DGLGraph:
        """Write the entity fields into a graph's `ndata`, each of shape (nodes, width); and into
        `edata` the `edge_embedding` and `residual` (edges, dim) and the `distance` (edges,).

        Args:
            graph: By default the run's own. It is returned.
            prefix: Put before each key.
        """
        graph = to_heterograph(self.facts) if graph is None else graph
        annotate(self.model, self.facts, graph, prefix)
        return graph

    def update(
        self,
        facts: Any = None,
        remove: Any = None,
        *,
        out: str | PathLike[str] | None = None,
        overwrite: bool = False,
        options: ReadOptions | None = None,
        threads: int | None = None,
        **reading: Any,
    ) -> Run:
        """A run with facts added and removed, with no training. This one stays as it is.

        Args:
            facts: Those to add, as whatever `load` reads.
            remove: Those to remove, likewise.
            out: A folder to save it in, which may be this run's own.
            overwrite: Replace another run there.
            options: How to read files, as a `ReadOptions`.
            threads: By default, all cores.
            **reading: The keywords of `load`, such as `nodes`.
        """
        options = replace(options or ReadOptions(), **reading)
        folder = None if out is None else Path(out).expanduser().resolve()
        with self._claimed(folder, overwrite) if folder else nullcontext():
            change = changed(self.facts, facts, remove, options)
            with using_threads(threads):
                state = updated(self.scorers.state_with_scorer(), change, self.folder)
            if folder:
                replace_run(folder, state)
            return Run(state, folder)

    def apply_to(
        self, data: Any, features: Any = None, options: ReadOptions | None = None, **reading: Any
    ) -> Run:
        """This run on another graph with the same relations, with no training. The entities may all
        be new, and get their vectors from a short fit.

        Args:
            data: Whatever `load` reads.
            features: If the run's encoder reads node features, the new graph's. The encoder then
                gives the vectors.
            options: How to read files, as a `ReadOptions`.
            **reading: The keywords of `load`, such as `nodes`.
        """
        if features is not None and not self.recipe.feature_width:
            raise InputError("This run was not fitted with `features`. Leave them out.")
        facts = read_facts(data, replace(options or ReadOptions(), **reading))
        model = TextModel(self.recipe.text_model) if self.recipe.text_model else None
        given = None if features is None else node_features(features, data, facts, model)
        return Run(applied(self.scorers.state_with_scorer(), facts, given))

    @contextmanager
    def _claimed(self, folder: Path, overwrite: bool) -> Iterator[None]:
        """Its own folder needs no `overwrite`, unless something else has been saved there since."""
        is_own = folder == self.folder
        with claimed_for_run(folder, overwrite or is_own):
            if is_own and not overwrite and _manifest_in(folder) not in (None, self._manifest):
                raise InputError(
                    f"The run in {folder} has changed since it was opened. Open it again."
                )
            yield

    @cached_property
    def _names(self) -> Names:
        return Names(self.facts)

    def _candidates(
        self, listed: Any, options: ReadOptions | None
    ) -> tuple[Candidates | None, tuple[str, ...]]:
        if listed is None:
            return None, ()
        ids, notes = candidate_ids(self._names, listed, options or ReadOptions())
        return self.facts.candidates.only(ids), tuple(notes)

    @cached_property
    def scorers(self) -> Scorers:
        return Scorers(self.state, self.folder)

    def scorer_for(self, model: EdgeModel, facts: Facts) -> Scorer | None:
        return self.scorers.measuring(model, facts) if self.recipe.circles else None

    def _finished(
        self,
        found: Predictions,
        notes: tuple[str, ...],
        explain: bool = False,
        for_heads: Sequence[bool | None] = (),
    ) -> Predictions:
        if explain:
            found = explained(found, self.scorers.answering, for_heads or [None] * len(found))
        return with_caution(replace(found, notes=found.notes + notes), self.scorers.unlearnt)

    def summary(self) -> dict[str, Any]:
        """What was trained, for how long, and which weights were kept."""
        kept, progress = self.state.kept, self.progress
        done = {kept.stage: kept.epoch} | progress.epochs  # a time limit ends on a copy
        epochs = math.fsum(n for stage, n in done.items() if stage != WARM_START)
        return {
            "model": self.recipe.model,
            "recipe": self.recipe.name,
            "preset": self.recipe.preset,
            "dim": self.recipe.dim,
            "encoder": self.recipe.encoder,
            "readout": getattr(self.model, "reads_out", False),
            "epochs": int(epochs) if round(epochs, 6).is_integer() else round(epochs, 3),
            "train_seconds": progress.train_seconds,
            "ending": progress.ending or "stopped",
            "kept_stage": kept.stage,
            "kept_epoch": kept.epoch,
            "valid_score": kept.score,
            "selected_by": self.recipe.select_by,
            "refitted": self.state.final_model is not None,
        }

    def __repr__(self) -> str:
        about = self.summary()
        matrices = "block-diagonal " if self.recipe.blocks else "diagonal " * self.recipe.diagonal
        form = self.recipe.model
        if matrices and form.startswith("transr"):
            form += f" ({matrices}matrices)"
        valid = about["valid_score"]
        score = "" if valid is None else f", validation {self.recipe.score_name} {valid:.3f}"
        if isinstance(self.model, Translational):
            form += " with readout" * about["readout"]
        recipe = about["recipe"] + f", preset {about['preset']}" * bool(about["preset"])
        lines = [
            f"Model {form}{', on an R-GCN' * bool(about['encoder'])}, "
            f"{about['dim']} dimensions, recipe {recipe}.",
            f"Training {about['ending']} after "
            f"{about['epochs']:g} epochs and {about['train_seconds']:.1f} s of steps.",
            f"Kept epoch {about['kept_epoch']:.4g} of {stage_title(about['kept_stage'])}{score}.",
        ]
        if self.progress.changed:
            lines.append(f"Updates have added or removed {self.progress.changed:,} facts since.")
        if about["refitted"]:
            lines.append("It answers from all facts. Metrics are those without the held-out ones.")
        return "\n".join(lines)


def _manifest_in(folder: Path | None) -> bytes | None:
    return (folder / MANIFEST).read_bytes() if folder and (folder / MANIFEST).exists() else None
