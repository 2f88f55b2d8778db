"""From text as it is written to the words that are compared."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import as_mask
from dglkepa.data.io.rdf_names import last_part

_LETTERS = r"\p{L}\p{M}\p{N}"
_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PREFIX = r"^[\w .-]+::|^[\w.-]+:([^\s_])"
_MOST_NUMBERED = 20


def spaced(texts: pa.Array) -> pa.Array:
    """With spaces for underscores, and inside a camelCase text that has no other gaps."""
    apart = pc.replace_substring_regex(texts, r"(\p{Ll})(\p{Lu})", r"\1 \2")
    has_gaps = pc.match_substring_regex(texts, r"[\s_]")
    return pc.if_else(has_gaps, pc.replace_substring(texts, "_", " "), apart)


def words_of(texts: pa.Array) -> pa.Array:
    """Lower-case words with one space between them, and no accents or punctuation."""
    plain = pc.utf8_lower(pc.utf8_normalize(spaced(texts), "NFKD"))
    plain = pc.replace_substring_regex(plain, r"[\x{300}-\x{36f}]", "")
    plain = pc.replace_substring(pc.utf8_normalize(plain, "NFC"), "ß", "ss")
    return pc.utf8_trim(pc.replace_substring_regex(plain, f"[^{_LETTERS}]+", " "), " ")


def local_parts(ids: list[str]) -> pa.Array:
    """An IRI's or a path's last part, and any other id without a prefix such as `dbr:`."""
    parts = [last_part(i) if "://" in i or i.startswith(("/", "urn:")) else i for i in ids]
    return pc.replace_substring_regex(pa.array(parts, pa.string()), _PREFIX, r"\1")


def readable_parts(ids: list[str]) -> pa.Array:
    """The name that each id spells, or "" for an opaque one.

    Any word with a digit is left out, since the numbering of ids can give a match away. What is
    then left of a series, such as "MA" of MA_0001, MA_0002 and so on, is no name either.
    """
    parts = local_parts(ids)
    numbered = as_mask(pc.match_substring_regex(parts, r"\p{N}"))
    parts = pc.replace_substring_regex(parts, _UUID, "")
    parts = pc.replace_substring_regex(parts, rf"[{_LETTERS}]*\p{{N}}[{_LETTERS}]*", "")
    words = words_of(parts)
    series = np.asarray(words.dictionary_encode().indices)
    sizes = np.bincount(series, numbered)[series]
    short = np.asarray(pc.binary_length(words)) < 3
    opaque = numbered & (short | (sizes > np.clip(len(ids) // 10, 2, _MOST_NUMBERED)))
    return pc.if_else(opaque, "", pc.utf8_trim(parts, " _-.,:"))
