"""What a link prediction run stores, and in which files."""

import math
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa import __version__
from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.evaluation.thresholds import triple_distances
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.registry import CUSTOM, model_name
from dglkepa.scoring.learnt import Learnt
from dglkepa.storage.facts import read_facts, write_facts
from dglkepa.storage.folder import commit, damaged, read_manifest, read_tensors, write_tensors
from dglkepa.training.building import ModelClass, model_with
from dglkepa.training.progress import Check, Checkpoint, Progress, Weights
from dglkepa.training.recipe import Recipe

KIND = "link prediction"


@dataclass(frozen=True)
class RunState:
    facts: Facts
    recipe: Recipe
    model: EdgeModel
    kept: Check
    """The check at which `model` was taken."""
    checkpoint: Checkpoint
    final_model: EdgeModel | None = None
    """The last fit, on all facts."""
    learnt: Learnt | None = None
    """The scorer's rules and weights."""
    has_optimiser: bool = True
    """Without its optimiser's file a run answers, but cannot be resumed."""

    @property
    def recipe_as_trained(self) -> Recipe:
        """With no more epochs than were done."""
        done = math.ceil(sum(self.checkpoint.progress.epochs.values()))
        return self.recipe.but(epochs=max(1, min(self.recipe.epochs, done)))


def write_state(folder: Path, state: RunState) -> None:
    checkpoint = state.checkpoint
    weights = {
        "weights": state.model.state_dict(),
        "final_weights": state.final_model.state_dict() if state.final_model else {},
        "checkpoint_weights": checkpoint.current,
        "checkpoint_best": checkpoint.best,
    }
    files = write_facts(folder, state.facts)
    written: list[tuple[Weights, str]] = []
    for role, each in weights.items():
        if each:
            same = (name for other, name in written if _are_equal(each, other))
            files[role] = next(same, None) or write_tensors(folder, "weights", each)
            written.append((each, files[role]))
    if state.has_optimiser:
        files["checkpoint_state"] = write_tensors(folder, "optimiser", checkpoint.state)
    if state.learnt is not None:
        files["scorer"] = write_tensors(folder, "scorer", state.learnt.to_tensors())
    details: dict[str, Any] = {
        "dglkepa_version": __version__,
        "recipe": state.recipe.model_dump(),
        "kept": state.kept.model_dump(),
        "progress": checkpoint.progress.model_dump(),
    }
    if state.recipe.model.startswith(CUSTOM):
        details["sample_distances"] = _sample_distances(state).tolist()
    commit(folder, KIND, files, details)


def _are_equal(one: Weights, other: Weights) -> bool:
    return one.keys() == other.keys() and all(one[k].cpu().equal(other[k].cpu()) for k in one)


def _sample_distances(state: RunState) -> np.ndarray:
    """Those of a few facts. They tell whether a user's class still has the run's formula."""
    train = state.facts.train
    return np.nan_to_num(triple_distances(state.model, train[:: -(-len(train) // 16)]))


def read_state(folder: Path, kind: ModelClass = None) -> RunState:
    while True:
        manifest = read_manifest(folder, KIND)
        # Training may save anew, and remove the files, while they are being read.
        try:
            state = _read_state(folder, manifest, kind)
            if state.has_optimiser or read_manifest(folder, KIND) == manifest:
                return state
        except (InputError, FileNotFoundError):
            if read_manifest(folder, KIND) == manifest:
                raise


def saved_facts(folder: Path) -> Facts:
    """The graph of a run, without its model."""
    folder = folder.expanduser()
    try:
        return read_facts(folder, read_manifest(folder, KIND)["files"])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError):
        raise damaged(folder, "its names and triples cannot be read") from None


def _read_state(folder: Path, manifest: dict[str, Any], kind: ModelClass) -> RunState:
    read = cache(partial(read_tensors, folder))

    def tensors(role: str) -> Weights:
        files = manifest["files"]
        return dict(read(files[role])) if role in files else {}

    is_custom = False
    try:
        facts, recipe = read_facts(folder, manifest["files"]), Recipe(**manifest["recipe"])
        is_custom, final = recipe.model.startswith(CUSTOM), tensors("final_weights")
        if kind is not None and not is_custom and model_name(kind) != recipe.model:
            raise InputError(f"The run in {folder} is of {recipe.model}, not of {kind.__name__}.")
        has_optimiser = (folder / manifest["files"].get("checkpoint_state", "")).is_file()
        state = RunState(
            facts,
            recipe,
            model_with(tensors("weights"), facts, recipe, kind),
            Check.model_validate(manifest["kept"]),
            Checkpoint(
                # In version 1, a last fit was always a refit.
                Progress.model_validate({"refit": bool(final) or None} | manifest["progress"]),
                tensors("checkpoint_weights"),
                tensors("checkpoint_best"),
                tensors("checkpoint_state") if has_optimiser else {},
            ),
            model_with(final, facts, recipe, kind) if final else None,
            Learnt.from_tensors(saved, len(facts.relations))
            if (saved := tensors("scorer"))
            else None,
            has_optimiser,
        )
        if is_custom and not np.allclose(
            _sample_distances(state), manifest["sample_distances"], rtol=1e-3, atol=1e-3
        ):
            raise _another_class(folder, recipe, "it gives other distances")
        return state
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError) as error:
        if is_custom:
            raise _another_class(folder, recipe, "the saved weights do not fit it") from error
        raise damaged(folder, "its settings, names and weights do not fit together") from None


def _another_class(folder: Path, recipe: Recipe, reason: str) -> InputError:
    name = recipe.model.removeprefix(CUSTOM)
    return InputError(f"This class is not the {name} that {folder} was trained with: {reason}.")
