"""What a kind of evidence is."""

import numpy as np

from dglkepa.data.candidates import EntitySet
from dglkepa.data.triples import Query
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.pairs import Pairs

_LEAST_TELLING = 0.003


class Evidence:
    """Gives named columns for (query, candidate) pairs. A fact is never evidence for itself."""

    name: str
    names: tuple[str, ...]
    """Of its columns."""
    two_sided = False
    """Whether it is also asked about each pair turned round, for as many columns again."""
    reads_model = False
    """If so, it cannot judge a fact that the model was trained on."""

    def suggestions(self, pairs: Pairs, entities: EntitySet) -> np.ndarray:
        """A row for each query: some of `entities` to add to its shortlist, and -1 for none."""
        return np.zeros((len(pairs.anchor), 0), np.int64)

    def columns(self, pairs: Pairs) -> np.ndarray:
        raise NotImplementedError

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        """What it has to say for one answer, with the facts behind that."""
        raise NotImplementedError


def log_scale(values: np.ndarray) -> np.ndarray:
    """For confidences and other shares, whose small values matter too."""
    return np.log1p(values / np.float32(_LEAST_TELLING))
