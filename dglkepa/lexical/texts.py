"""The names and the descriptions of a graph's entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.facts import Facts
from dglkepa.data.io.grid import as_mask
from dglkepa.data.literals import DESCRIPTION, NAME, SYNONYM
from dglkepa.lexical.words import local_parts, readable_parts, words_of

ID = "id"
"""The role of a name that was read from an id."""
ROLES = (NAME, SYNONYM, ID, DESCRIPTION)


@dataclass(frozen=True, eq=False)
class Texts:
    """Entity `e` has the rows `starts[e] : starts[e + 1]`, which may be none."""

    starts: np.ndarray
    written: pa.Array
    """As the data has them: for showing, and for a text model."""
    words: pa.Array
    """As `words_of` gives them. None is empty, and no entity has the same twice."""
    roles: np.ndarray
    """Places in `ROLES`."""

    @classmethod
    def of(
        cls, written: pa.Array, owners: np.ndarray, count: int, roles: np.ndarray | int = 0
    ) -> "Texts":
        """Of `count` entities. Each one's texts stand by role, and then in the order given."""
        words, roles = words_of(written), np.broadcast_to(roles, len(owners))
        rows = np.lexsort((roles, owners))
        rows = rows[as_mask(pc.not_equal(words, ""))[rows]]
        codes = owners.astype(np.int64) * len(words) + np.asarray(words.dictionary_encode().indices)
        rows = rows[np.sort(np.unique(codes[rows], return_index=True)[1])]
        starts = np.searchsorted(owners[rows], np.arange(count + 1))
        return cls(starts, written.take(rows), words.take(rows), roles[rows].astype(np.int8))

    @classmethod
    def one_each(cls, written: Sequence[str]) -> "Texts":
        return cls.of(pa.array(written, pa.string()), np.arange(len(written)), len(written))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each row's entity."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def only(self, *roles: str) -> "Texts":
        kept = np.isin(self.roles, list(map(ROLES.index, roles)))
        starts = np.append(0, kept.cumsum())[self.starts]
        return Texts(starts, self.written.filter(kept), self.words.filter(kept), self.roles[kept])

    def joined(self) -> "Texts":
        """With all of an entity's texts as one row."""
        lists = pa.ListArray.from_arrays(self.starts.astype(np.int32), self.written)
        words = pa.ListArray.from_arrays(self.starts.astype(np.int32), self.words)
        has = self.counts > 0
        return Texts(
            np.append(0, has.cumsum()),
            pc.binary_join(lists, "; ").filter(has),
            pc.binary_join(words, " ").filter(has),
            self.roles[self.starts[:-1][has]],
        )

    def __getitem__(self, row: int) -> str:
        return str(self.written[int(row)].as_py())

    def __len__(self) -> int:
        return len(self.written)


def names_of(facts: Facts) -> Texts:
    """Each entity's names, then its synonyms, then what its id spells, unless that is opaque."""
    return texts_of(facts, NAME, SYNONYM, ID)


def descriptions_of(facts: Facts) -> Texts:
    return texts_of(facts, DESCRIPTION)


def texts_of(facts: Facts, *roles: str) -> Texts:
    """Those of some `ROLES`. A name that is an IRI is read as an id."""
    (rows, owners), count = literals_in(facts, *roles), len(facts.entities)
    written = rows["value"].combine_chunks()
    places = np.asarray(pc.index_in(rows["role"], pa.array(ROLES))).copy()
    is_iri = as_mask(pc.match_substring_regex(written, r"^(\w+://|urn:)\S+$"))
    is_iri = is_iri & (places != ROLES.index(DESCRIPTION))
    parts = readable_parts(written.filter(is_iri).to_pylist())
    written, places[is_iri] = pc.replace_with_mask(written, is_iri, parts), ROLES.index(ID)
    if ID in roles:
        written = pa.concat_arrays([written, readable_parts(facts.entities.names)])
        owners = np.append(owners, np.arange(count))
        places = np.append(places, np.full(count, ROLES.index(ID)))
    return Texts.of(written, owners, count, places)


def relation_names_of(facts: Facts) -> Texts:
    """As `names_of`, with relations in the place of entities."""
    ids, labels = facts.relations.names, facts.relation_display_names
    written = [readable_parts([labels.get(name, "") for name in ids]), readable_parts(ids)]
    return Texts.of(pa.concat_arrays(written), np.tile(np.arange(len(ids)), 2), len(ids))


def literals_in(facts: Facts, *roles: str) -> tuple[pa.Table, np.ndarray]:
    """The literals of the graph's entities that have those roles, and the entity of each.

    One that only repeats its entity's id is left out: an id is read by `readable_parts` alone.
    """
    rows = facts.literals.filter(pc.field("role").isin(roles))
    if not len(rows):
        return rows, np.zeros(0, np.int64)
    found = pc.index_in(rows["entity"], pa.array(facts.entities.names, pa.string()))
    rows, owners = rows.filter(found.is_valid()), np.asarray(found.drop_null(), np.int64)
    local = words_of(local_parts(facts.entities.names)).take(owners)
    words = words_of(rows["value"].combine_chunks())
    repeats = pc.or_(pc.equal(rows["entity"], rows["value"]), pc.equal(local, words))
    kept = ~as_mask(repeats)
    if not kept.all():
        kept |= as_mask(pc.not_equal(readable_parts(facts.entities.names), ""))[owners]
    return rows.filter(kept), owners[kept]
