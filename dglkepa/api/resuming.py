"""Whether the data given with `--resume` is the run's. Training goes on with the run's own copy."""

from dataclasses import replace

import numpy as np
import torch

from dglkepa.api.request import Request
from dglkepa.api.run import Run
from dglkepa.data.facts import SPLITS, Facts, Triples
from dglkepa.errors import InputError
from dglkepa.nn.encoder import features_of
from dglkepa.training.carry_over import new_ids, renumbered

_MIRRORS = 2
"""A held-out set may grow by about this many triples, to keep mirrored facts together."""


def facts_to_resume(run: Run, request: Request, may_keep_split: bool) -> Facts:
    """The run's facts, if `request` has the same ones by name and asks for no other reading.

    The same file may be read differently than it was: with another seed, or with node types and
    undirected relations that a run of format 1 lacks. With `may_keep_split`, the run's split may
    be one that it took over from an earlier run.
    """
    saved, given = run.facts, request.facts
    parts = [renumbered(getattr(saved, split), saved, given) for split in SPLITS]
    undirected = {
        *given.undirected,
        *new_ids(saved.relations, given.relations)[[*saved.undirected]],
    }
    either = replace(given, undirected=tuple(sorted(undirected)))
    if not (_same(np.concatenate(parts), given.known(), either) and _same_features(run, request)):
        raise InputError(
            f"The run in {run.folder} was trained on other data. To start from its vectors, use "
            "--init-from and a new folder. To go on with its own facts, give the run as the data."
        )

    options, same_types = request.options, _node_types(saved) == _node_types(given)
    same_directions = _named(saved, saved.undirected) == _named(given, given.undirected)
    sizes = [(len(getattr(saved, split)), len(getattr(given, split))) for split in SPLITS]
    is_resized = len(saved.known()) == len(given.known()) and any(
        abs(old - new) > _MIRRORS for old, new in sizes[1:]
    )
    changes = {
        "--split": options.split is not None and is_resized and not may_keep_split,
        "--undirected": options.undirected and not same_directions,
        "--target": options.target and _named(saved, saved.target) != _named(given, given.target),
        "--nodes": options.nodes is not None and not same_types,
        "--no-types": not options.types and not same_types,
    }
    for option, is_changed in changes.items():
        if is_changed:
            raise InputError(
                f"--resume cannot change how the data is read: the run in {run.folder} was not "
                f"trained with this {option}. Leave it out, or use --init-from and a new folder."
            )
    same_split = _same(parts[1], given.valid, either) and _same(parts[2], given.test, either)
    if same_split and same_types and same_directions:
        return saved
    note = (
        "The data now reads with another split, or other node types or directions. The run keeps "
        "those that it was trained with."
    )
    return replace(saved, notes=tuple(dict.fromkeys([*saved.notes, note])))


def _same(left: Triples, right: Triples, facts: Facts) -> bool:
    """Whether both hold the same facts. An id of -1 is a name that `facts` lacks."""
    if (left < 0).any():
        return False
    return bool(facts.index(left).holds(right).all() and facts.index(right).holds(left).all())


def _same_features(run: Run, request: Request) -> bool:
    if request.features is None:
        return True
    saved, rows = features_of(run.model), new_ids(run.facts.entities, request.facts.entities)
    return saved is not None and torch.equal(saved, request.features[rows])


def _node_types(facts: Facts) -> dict[str, int] | None:
    return facts.schema.node_counts if facts.schema else None


def _named(facts: Facts, relations: tuple[int, ...]) -> set[str]:
    return {facts.relations[relation] for relation in relations}
