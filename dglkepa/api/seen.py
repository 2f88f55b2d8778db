"""A mark on a run's models, so that none is tested unawares on facts that it has learnt."""

from dataclasses import dataclass
from weakref import ref

from dglkepa.data.facts import Facts
from dglkepa.nn.base import EdgeModel


@dataclass(frozen=True, eq=False)
class Seen:
    """What a run's model was trained on. Copies of the model share it, and `evaluate` reads it."""

    facts: Facts
    before: EdgeModel | None = None
    """For a last fit, which saw every split: the model that saw train alone."""
    last_fit: "ref[EdgeModel] | None" = None

    def __deepcopy__(self, _: object) -> "Seen":
        return self

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # a pickled model leaves the graph behind
