"""Runs of consecutive places in an array, as sparse structures keep their rows."""

import numpy as np


def places_in(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every place in each `range(first[i], stop[i])`, after its `i`."""
    lengths = stop - first
    owners = np.repeat(np.arange(len(first)), lengths)
    return owners, np.arange(len(owners)) + (stop - lengths.cumsum())[owners]
