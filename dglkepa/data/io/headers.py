"""The headers by which a table's columns are known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

_NEO4J = re.compile(r"[\w ]*:(id|label|start_id|end_id|type)(?:\{.*\})?(?:\((.*)\))?", re.I)
_NEO4J_DATATYPE = re.compile(
    r":(string|char|int|long|short|byte|float|double|boolean|date|datetime)(\[\])?$", re.I
)


@dataclass(frozen=True)
class Column:
    """A column that a table should have. Headers match in any case and punctuation."""

    name: str
    headers: Sequence[str] = ()
    """Other headers that mean this column."""
    vague_headers: Sequence[str] = ()
    """Headers that mean it only where none of the above is present."""
    required: bool = True
    may_be_empty: bool = False
    spellings: tuple[str, ...] = ()
    """If given, a header means this column only above one of these values, in lower case."""
    last_resorts: Sequence[str] = ()
    """Headers that are tried one by one after all others."""
    preferred: Sequence[str] = ()
    """Headers that win where several match."""
    reserved: Sequence[str] = ()
    """A graph database's own headers, as `:TYPE`. They outrank properties of any name."""
    free_text: bool = False
    """Whether cells may be long, and hold line breaks."""

    def positions(self, header: Sequence[str]) -> list[int]:
        if found := self.reserved_positions(header):
            return found
        keys = list(map(key, header))
        last = ([word] for word in self.last_resorts)
        for words in ((self.name, *self.headers), self.vague_headers, *last):
            if found := [at for at, cell in enumerate(keys) if cell in map(key, words)]:
                return [at for at in found if keys[at] in self.preferred] or found
        return []

    def reserved_positions(self, header: Sequence[str]) -> list[int]:
        words = (f":{m[1]}" if (m := _NEO4J.fullmatch(cell)) else cell for cell in header)
        return [at for at, word in enumerate(words) if word.casefold() in self.reserved]

    def place(self, header: Sequence[str]) -> int | None:
        """The first column that matches."""
        return next(iter(self.positions(header)), None)


@lru_cache(maxsize=1024)
def key(header: str) -> str:
    """Neo4j's ":START_ID(Person)" and "personId:START_ID" both give "startid"."""
    neo4j = _NEO4J.fullmatch(header)
    return re.sub(r"[\W_]", "", (neo4j[1] if neo4j else title(header)).casefold())


def title(header: str) -> str:
    """Neo4j's "born:int" gives "born"."""
    return _NEO4J_DATATYPE.sub("", header)


def id_space(header: str) -> str | None:
    """Neo4j's ":START_ID(Person)" and ":ID(Person-ID)" both give "Person"."""
    neo4j = _NEO4J.fullmatch(header)
    return re.sub(r"(?i)[-_ ]id$", "", neo4j[2]) if neo4j and neo4j[2] else None


def _end(name: str, words: str, vague: str, prefixes: str, reserved: str) -> Column:
    """The head or the tail. Each of the `prefixes` also comes as in `x_id` and `x_name`."""
    ids, indexes, names = (
        [f"{prefix}_{suffix}" for prefix in prefixes.split()] for suffix in ("id", "index", "name")
    )
    return Column(
        name,
        words.split(),
        (*vague.split(), *ids),
        last_resorts=(*indexes, *names),
        preferred=(name, words.split()[0]),
        reserved=reserved.split(),
    )


HEAD_PREFIXES = "head subject source src from start x node1 entity1 source_node from_node"
TAIL_PREFIXES = "tail object target dst to end y node2 entity2 target_node to_node"

HEAD = _end(
    "head",
    "subject source start_id head_entity entity1",
    "h s subj src from start e1 node1 source_node from_node start_node",
    HEAD_PREFIXES,
    ":start_id _start ~from _from",
)
TAIL = _end(
    "tail",
    "object target end_id tail_entity entity2 destination",
    "t o obj dst to end e2 node2 target_node to_node end_node",
    TAIL_PREFIXES,
    ":end_id _end ~to _to",
)
RELATION = Column(
    "relation",
    ("predicate", "relationship", "relation_type", "relationship_type", "edge_type", "etype"),
    ("type", "r", "p", "rel", "pred", "property", "edge", "label", "relation_id", "predicate_id"),
    last_resorts=("metaedge", "interaction", "rel_type", "edge_label", "relation_name", "kind"),
    preferred=("predicate",),  # in KGX, `relation` is the source's own term for the predicate
    reserved=(":type", "_type", "~label"),
)
WEIGHT = Column(
    "weight",
    ("sign", "score", "confidence", "probability", "value", "rating", "strength", "count", "w"),
    ("effect", "polarity", "direction", "regulation", "mode", "correlation", "sentiment", "vote"),
)

NODE_ID = Column(
    "id",
    ("node_id", "entity_id", "entity", "identifier", "iri", "uri", "curie"),
    ("node", "key", "code", "node_index", "vertex"),
    preferred=("id",),
    reserved=(":id", "_id", "~id"),
)
NODE_NAME = Column(
    "name",
    ("display_name", "node_name", "entity_name", "pref_label", "preferred_name"),
    last_resorts=("title", "label", "full_name", "symbol"),
)
NODE_TYPE = Column(
    "type",
    ("node_type", "entity_type", "ntype", "kind", "metanode"),
    last_resorts=("category", "categories", "labels", "types"),
    reserved=(":label", "_labels", "~label"),
)
NODE_SYNONYM = Column("synonym", ("synonyms", "alias", "aliases", "alt_label", "exact_synonym"))
NODE_DESCRIPTION = Column(
    "description", ("definition", "desc", "gloss", "abstract", "summary", "comment", "text")
)
