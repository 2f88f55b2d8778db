"""A graph's names, descriptions and attributes after a change."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.facts import Facts
from dglkepa.data.joining import Joined
from dglkepa.data.literals import DESCRIPTION, NAME
from dglkepa.data.numbering import display_names
from dglkepa.data.vocabulary import Vocabulary


def described(facts: Facts, given: Facts, new: Joined, listed: list[str], gone: pa.Table) -> Facts:
    """A node table's values replace those that an entity had. Other literals join them."""
    labels = {name: given.relation_display_names.get(name) for name in new.relations}
    facts = replace(
        facts,
        relation_display_names=facts.relation_display_names
        | {k: v for k, v in labels.items() if v},
    )
    if not (len(given.literals) or len(gone) or given.display_names):
        return facts
    names = {name: facts.entities[at] for name, at in new.ids.items()}
    ids = given.literals["entity"].to_pylist()
    column = pa.array([names.get(name, name) for name in ids], pa.string())
    literals, old = given.literals.set_column(0, "entity", column), facts.literals
    tabled = literals.filter(pc.is_in(given.literals["entity"], _spellings(listed, ids)))
    titles = tabled.filter(pc.field("role").isin([NAME, DESCRIPTION]))
    outdated = (
        matching(old, tabled, "entity", "attribute")
        | matching(old, titles, "entity", "role")
        | matching(old, pa.concat_tables([gone, literals]), "entity", "attribute", "value", "tag")
    )
    literals = pa.concat_tables([old.filter(~outdated), literals])
    renamed = set(old.filter(outdated).filter(pc.field("role") == NAME)["entity"].to_pylist())
    shown = {names[name]: text for name, text in given.display_names.items()}
    shown |= {name: text for name, text in facts.display_names.items() if name not in renamed}
    touched = Vocabulary(
        [name for name in {*renamed, *column.to_pylist()} if name in facts.entities], "entity"
    )
    return replace(facts, literals=literals, display_names=shown | display_names(literals, touched))


def _spellings(listed: list[str], ids: list[str]) -> pa.Array:
    """Those of `ids` that are `listed`, with or without a node type before them."""
    plain = set(listed)
    return pa.array([name for name in ids if plain & {name, name.partition(":")[2]}], pa.string())


def matching(literals: pa.Table, others: pa.Table, *columns: str) -> np.ndarray:
    """Which `literals` have the same cells in `columns` as one of the `others`."""
    numbered = literals.select(columns).append_column("row", pa.array(np.arange(len(literals))))
    found = np.zeros(len(literals), bool)
    found[
        numbered.join(others.select(columns), list(columns), join_type="left semi")[
            "row"
        ].to_numpy()
    ] = True
    return found
