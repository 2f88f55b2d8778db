"""Cutting a graph that METIS could not hold, in 8 bytes a triple beside the triples themselves.

Entities are passed over several times, and each joins the part that has most of its neighbours,
as far as that has room (restreamed LDG; Nishimura and Ugander, 2013).
"""

import numpy as np

from dglkepa.data.disk import counted
from dglkepa.data.facts import Triples
from dglkepa.ops.compiling import serial_kernel

_PASSES, _SLACK = 12, 1.02


def streamed_parts(triples: Triples, entities: int, parts: int) -> np.ndarray:
    """Each entity's part."""
    starts = np.append(0, counted(triples[:, ::2], entities).cumsum())
    neighbours = np.empty(starts[-1], np.uint32)
    _list_neighbours(triples, starts[:-1].copy(), neighbours)
    # A part's load counts its entities and its triples alike.
    loads = (
        (0.5 / entities + 0.5 * counted(triples[:, 2], entities) / len(triples)) * parts / _SLACK
    )
    part_of, order = np.full(entities, -1, np.int16), np.random.default_rng(0).permutation(entities)
    for _ in range(_PASSES):
        _pass_over(order, starts, neighbours, loads, part_of, np.zeros(parts), np.zeros(parts))
    return part_of


@serial_kernel
def _list_neighbours(triples: Triples, places: np.ndarray, neighbours: np.ndarray) -> None:
    for row in range(len(triples)):
        for end in (0, 2):
            neighbours[places[triples[row, end]]] = triples[row, 2 - end]
            places[triples[row, end]] += 1


@serial_kernel
def _pass_over(
    order: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    loads: np.ndarray,
    part_of: np.ndarray,
    filled: np.ndarray,
    votes: np.ndarray,
) -> None:
    for entity in order:
        for part in range(len(votes)):
            votes[part] = 1e-6  # with no neighbour in any, the emptiest wins
        for at in range(starts[entity], starts[entity + 1]):
            if part_of[neighbours[at]] >= 0:
                votes[part_of[neighbours[at]]] += 1
        best = 0
        for part in range(len(votes)):
            if votes[part] * (1 - filled[part]) > votes[best] * (1 - filled[best]):
                best = part
        part_of[entity] = best
        filled[best] += loads[entity]
