"""The start of training, as files that pass from a supervisor to its first worker."""

from pathlib import Path

from dglkepa.storage.facts import read_facts, write_facts
from dglkepa.storage.folder import commit, read_manifest, read_tensors, write_tensors
from dglkepa.training.building import model_with
from dglkepa.training.progress import Checkpoint, Progress
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import Start

_KIND = "the start of a job"


def write_start(folder: Path, start: Start) -> None:
    facts, recipe, model, checkpoint = start
    tensors = {
        "current": checkpoint.current or model.state_dict(),
        "best": checkpoint.best,
        "state": checkpoint.state,
    }
    files = write_facts(folder, facts)
    files |= {role: write_tensors(folder, role, each) for role, each in tensors.items()}
    details = {"recipe": recipe.model_dump(), "progress": checkpoint.progress.model_dump()}
    commit(folder, _KIND, files, details)


def read_start(folder: Path) -> Start:
    manifest = read_manifest(folder, _KIND)
    files, recipe = manifest["files"], Recipe(**manifest["recipe"])
    facts = read_facts(folder, files)
    current, best, state = (
        read_tensors(folder, files[role]) for role in ("current", "best", "state")
    )
    checkpoint = Checkpoint(Progress.model_validate(manifest["progress"]), {}, best, state)
    return Start(facts, recipe, model_with(current, facts, recipe), checkpoint)
