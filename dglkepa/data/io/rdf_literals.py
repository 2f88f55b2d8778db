"""Which of RDF's literals are names, synonyms and descriptions."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import as_mask
from dglkepa.data.io.rdf_names import last_part
from dglkepa.data.io.rdf_statements import each_once
from dglkepa.data.literals import ATTRIBUTE, DESCRIPTION, LITERALS, NAME, SYNONYM

# A predicate is known by its last part, in any vocabulary. Names stand in order of preference.
_NAMES = ("preflabel", "label", "name", "fullname", "fn", "title")
_ROLES = {
    **dict.fromkeys(_NAMES, NAME),
    **dict.fromkeys(("altlabel", "hiddenlabel", "alternatename", "alternative"), SYNONYM),
    **dict.fromkeys(("alias", "nick", "synonym", "iao0000118"), SYNONYM),
    **dict.fromkeys(("definition", "hasdefinition", "iao0000115"), DESCRIPTION),
    **dict.fromkeys(("description", "abstract", "comment"), DESCRIPTION),
}
_ENGLISH_OR_NONE = "^($|[^@]|@(en|mul)(-|$))"
_PERSONAL_TITLES = ("http://xmlns.com/foaf/0.1/title", "http://www.w3.org/2006/vcard/ns#title")


def with_roles(statements: pa.Table) -> pa.Table:
    """Literal statements as `LITERALS`, each once. The names come first, the best at the top."""
    entities, predicates, values, tags = each_once(statements).columns
    distinct = predicates.unique()
    words = [_word(predicate) for predicate in distinct.to_pylist()]
    word_of = pc.index_in(predicates, distinct)
    roles = pa.array([_ROLES.get(word, ATTRIBUTE) for word in words], pa.string()).take(word_of)
    roles = pc.if_else(pc.equal(pc.utf8_trim_whitespace(values), ""), ATTRIBUTE, roles)
    literals = pa.table([entities, predicates, values, roles, tags], schema=LITERALS)

    is_name = as_mask(pc.equal(roles, NAME))
    names = literals.filter(is_name)
    ranks = np.array([_NAMES.index(word) if word in _NAMES else 0 for word in words], int)
    keys = {
        "foreign": pc.invert(pc.match_substring_regex(names["tag"], _ENGLISH_OR_NONE)),
        "rank": ranks[np.asarray(word_of)[is_name]],
        **{column: names[column] for column in ("tag", "value", "attribute")},
    }
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys])
    return pa.concat_tables([names.take(order), literals.filter(~is_name)])


def _word(predicate: str) -> str:
    word = (
        "" if predicate in _PERSONAL_TITLES else re.sub("[_:-]", "", last_part(predicate).lower())
    )
    return "synonym" if word.endswith("synonym") else word  # hasExactSynonym and its kin
