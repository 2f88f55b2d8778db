"""What a link prediction run stores, and in which files."""

import math
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa import __version__
from dglkepa.data.facts import Facts, Triples
from dglkepa.errors import InputError
from dglkepa.evaluation.thresholds import triple_distances
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.registry import CUSTOM, model_name
from dglkepa.ops.launch import large_zeros
from dglkepa.scoring.learnt import Learnt
from dglkepa.storage.facts import read_facts, write_facts
from dglkepa.storage.folder import commit, damaged, read_manifest, read_tensors, write_tensors
from dglkepa.training.building import ModelClass, model_with
from dglkepa.training.progress import Check, Checkpoint, Progress, Weights
from dglkepa.training.recipe import Recipe
from dglkepa.training.store import is_per_entity

KIND = "link prediction"
ENTITIES = "#entities"
"""In a worker's shard of a checkpoint: whose rows it has."""
_OPTIMISER = "checkpoint_state"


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
    files = write_facts(folder, state.facts) | write_roles(folder, tensor_roles(state))
    if state.learnt is not None:
        files["scorer"] = write_tensors(folder, "scorer", state.learnt.to_tensors())
    commit_state(folder, state, files)


def tensor_roles(state: RunState) -> dict[str, Weights]:
    checkpoint = state.checkpoint
    weights = {
        "weights": state.model.state_dict(),
        "final_weights": state.final_model.state_dict() if state.final_model else {},
        "checkpoint_weights": checkpoint.current,
        "checkpoint_best": checkpoint.best,
    }
    roles = {role: each for role, each in weights.items() if each}
    return roles | ({_OPTIMISER: checkpoint.state} if state.has_optimiser else {})


def write_roles(folder: Path, roles: dict[str, Weights]) -> dict[str, str]:
    """Each role's file. Equal weights share one."""
    files: dict[str, str] = {}
    for role, tensors in roles.items():
        same = (name for other, name in files.items() if _are_equal(tensors, roles[other]))
        stem = "optimiser" if role == _OPTIMISER else "weights"
        files[role] = next(same, None) or write_tensors(folder, stem, tensors)
    return files


def _are_equal(one: Weights, other: Weights) -> bool:
    return one.keys() == other.keys() and all(one[k].cpu().equal(other[k].cpu()) for k in one)


def commit_state(
    folder: Path,
    state: RunState,
    files: dict[str, str],
    probe: tuple[EdgeModel, Triples] | None = None,
) -> None:
    """`probe` stands for the model and its `probe_triples`, where it lacks their rows."""
    details: dict[str, Any] = {
        "dglkepa_version": __version__,
        "recipe": state.recipe.model_dump(),
        "kept": state.kept.model_dump(),
        "progress": state.checkpoint.progress.model_dump(),
    }
    if state.recipe.model.startswith(CUSTOM):
        probe = probe or (state.model, probe_triples(state.facts))
        details["sample_distances"] = _sample_distances(*probe).tolist()
    commit(folder, KIND, files, details)


def probe_triples(facts: Facts) -> Triples:
    """A few facts, whose distances tell whether a user's class still has the run's formula."""
    return facts.train[:: -(-len(facts.train) // 16)].copy()


def _sample_distances(model: EdgeModel, triples: Triples) -> np.ndarray:
    return np.nan_to_num(triple_distances(model, triples))


def read_state(folder: Path, kind: ModelClass = None, facts: Facts | None = None) -> RunState:
    """`facts` are the run's, if they are at hand."""
    while True:
        manifest = read_manifest(folder, KIND)
        # Training may save anew, and remove the files, while they are being read.
        try:
            state = _read_state(folder, manifest, kind, facts)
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


def _read_state(
    folder: Path, manifest: dict[str, Any], kind: ModelClass, facts: Facts | None
) -> RunState:
    read = cache(partial(_read_whole, folder))

    def names(role: str) -> tuple[str, ...]:
        """Of its file, or of its shards."""
        return tuple(name for key, name in manifest["files"].items() if key.split(":")[0] == role)

    def tensors(role: str) -> Weights:
        return dict(read(names(role)))

    is_custom = False
    try:
        facts, recipe = facts or read_facts(folder, manifest["files"]), Recipe(**manifest["recipe"])
        is_custom, final = recipe.model.startswith(CUSTOM), tensors("final_weights")
        if kind is not None and not is_custom and model_name(kind) != recipe.model:
            raise InputError(f"The run in {folder} is of {recipe.model}, not of {kind.__name__}.")
        has_optimiser = all((folder / name).is_file() for name in names(_OPTIMISER) or [""])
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
                tensors(_OPTIMISER) if has_optimiser else {},
            ),
            model_with(final, facts, recipe, kind) if final else None,
            Learnt.from_tensors(saved, len(facts.relations))
            if (saved := tensors("scorer"))
            else None,
            has_optimiser,
        )
        if is_custom and not np.allclose(
            _sample_distances(state.model, probe_triples(facts)),
            manifest["sample_distances"],
            rtol=1e-3,
            atol=1e-3,
        ):
            raise _another_class(folder, recipe, "it gives other distances")
        return state
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError) as error:
        if is_custom:
            raise _another_class(folder, recipe, "the saved weights do not fit it") from error
        raise damaged(folder, "its settings, names and weights do not fit together") from None


def _read_whole(folder: Path, names: tuple[str, ...]) -> Weights:
    """Shards are joined. A large table then lies on disk."""
    shards = [read_tensors(folder, name) for name in names]
    if not shards or ENTITIES not in shards[0]:
        return shards[0] if shards else {}
    ids, whole = [shard.pop(ENTITIES) for shard in shards], shards[0].copy()
    for key in filter(is_per_entity, whole):
        whole[key] = large_zeros(sum(map(len, ids)), *whole[key].shape[1:])
        for own, shard in zip(ids, shards, strict=True):
            whole[key].index_copy_(0, own, shard[key])
    return whole


def _another_class(folder: Path, recipe: Recipe, reason: str) -> InputError:
    name = recipe.model.removeprefix(CUSTOM)
    return InputError(f"This class is not the {name} that {folder} was trained with: {reason}.")
