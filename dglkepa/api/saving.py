"""What a link prediction run stores, and in which files."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from dglkepa import __version__
from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.storage.facts import read_facts, write_facts
from dglkepa.storage.folder import commit, damaged, read_manifest, read_tensors, write_tensors
from dglkepa.training.loop import Check, Checkpoint, Progress, Weights
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import model_with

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


def write_state(folder: Path, state: RunState) -> None:
    checkpoint = state.checkpoint
    weights = {
        "weights": state.model.state_dict(),
        "final_weights": state.final_model.state_dict() if state.final_model else {},
        "checkpoint_weights": checkpoint.current,
        "checkpoint_best": checkpoint.best,
    }
    files = write_facts(folder, state.facts)
    # Equal weights get one name, and so one file.
    files |= {
        role: write_tensors(folder, "weights", each) for role, each in weights.items() if each
    }
    files["checkpoint_state"] = write_tensors(folder, "optimiser", checkpoint.state)
    details = {
        "dglkepa_version": __version__,
        "recipe": state.recipe.model_dump(),
        "kept": state.kept.model_dump(),
        "progress": checkpoint.progress.model_dump(),
    }
    commit(folder, KIND, files, details)


def read_state(folder: Path) -> RunState:
    while True:
        manifest = read_manifest(folder, KIND)
        try:
            return _read_state(folder, manifest)
        except (InputError, FileNotFoundError):
            # Training may have saved anew, and removed the files, while they were being read.
            if read_manifest(folder, KIND) == manifest:
                raise


def _read_state(folder: Path, manifest: dict[str, Any]) -> RunState:
    read = cache(partial(read_tensors, folder))

    def tensors(role: str) -> Weights:
        files = manifest["files"]
        return dict(read(files[role])) if role in files else {}

    try:
        facts, recipe = read_facts(folder, manifest["files"]), Recipe(**manifest["recipe"])
        final = tensors("final_weights")
        return RunState(
            facts,
            recipe,
            model_with(tensors("weights"), facts, recipe),
            Check.model_validate(manifest["kept"]),
            Checkpoint(
                Progress.model_validate(manifest["progress"]),
                *map(tensors, ("checkpoint_weights", "checkpoint_best", "checkpoint_state")),
            ),
            model_with(final, facts, recipe) if final else None,
        )
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError):
        raise damaged(folder, "its settings, names and weights do not fit together") from None
