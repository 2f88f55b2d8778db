"""From names as they were read to ids."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dglkepa.data.facts import Facts, Triples, no_triples
from dglkepa.data.io.tables import NamedTriples
from dglkepa.data.vocabulary import Vocabulary, composed


def number(tables: Mapping[str, NamedTriples]) -> tuple[Facts, Triples]:
    """The rows of each split as ids, in file order, and apart from them train's false rows."""
    parts = list(tables.values())
    ends = [part.cells(end) for end in ("head", "tail") for part in parts]
    entities, end_ids = _sorted_ids(ends, "entity")
    relations, relation_ids = _sorted_ids([part.cells("relation") for part in parts], "relation")
    heads, tails = np.split(end_ids, 2)
    rows = np.stack([heads, relation_ids, tails], axis=1, dtype=np.int64)
    sets = {}
    boundaries = np.cumsum([len(part) for part in parts])
    for (split, part), triples in zip(tables.items(), np.split(rows, boundaries), strict=False):
        sets[split] = triples if part.labels is None else triples[part.labels]
        if part.labels is not None:
            sets[f"false_{split}"] = triples[~part.labels]
    false = sets.pop("false_train", no_triples())
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    return Facts(entities, relations, **sets, notes=notes), false  # type: ignore[arg-type]


def _sorted_ids(columns: list[pa.ChunkedArray], kind: str) -> tuple[Vocabulary, NDArray[np.int32]]:
    cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    encoded = cells.dictionary_encode().combine_chunks()
    spellings = _one_spelling_each(encoded.dictionary)
    names = spellings.unique().sort()
    ids = np.asarray(pc.index_in(spellings, names))
    return Vocabulary(names.to_pylist(), kind), ids[np.asarray(encoded.indices)]


def _one_spelling_each(names: pa.Array) -> pa.Array:
    """Names stay as given, except that one whose accents come in two encodings is one name."""
    accented = pc.invert(pc.string_is_ascii(names))
    given = names.filter(accented).to_pylist()
    forms = list(map(composed, given))
    uses = Counter(forms)
    kept = [name if uses[form] == 1 else form for name, form in zip(given, forms, strict=True)]
    return pc.replace_with_mask(names, accented, pa.array(kept, pa.string()))
