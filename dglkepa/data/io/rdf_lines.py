"""N-Triples and N-Quads, the syntaxes of large dumps. A broken line costs only itself."""

import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.compression import open_bytes
from dglkepa.data.io.delimited import read_text
from dglkepa.data.io.rdf_statements import QUOTED_TRIPLE, STATEMENTS, import_oxigraph
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

_BLOCK_BYTES = 1 << 20


def read_lines(path: Path, syntax: Any, options: ReadOptions, skipped: list[int]) -> pa.Table:
    """The file's `STATEMENTS`. Adds the numbers of broken lines to `skipped`."""
    blocks = _canonical_blocks(path, syntax, options, skipped)
    batches = [_split(block, syntax.supports_datasets) for block in blocks if block]
    return pa.Table.from_batches(batches, STATEMENTS)


def _canonical_blocks(
    path: Path, syntax: Any, options: ReadOptions, skipped: list[int]
) -> Iterator[bytes]:
    """Checked and rewritten with no comments and single spaces, all without leaving pyoxigraph."""
    oxigraph = import_oxigraph(path)

    def canonical(text: bytes) -> bytes:
        quads = oxigraph.parse(text.removeprefix(BOM_UTF8), syntax)
        return oxigraph.serialize(quads, format=syntax)

    def one_line(line: bytes, number: int) -> bytes:
        try:
            return canonical(line)
        except (SyntaxError, MemoryError) as error:  # the second for a term past the parser's limit
            if not options.skip_bad_lines:
                raise _broken(path, syntax.name, number, error) from None
            skipped.append(number)
            return b""

    utf8, start = options.encoding == ReadOptions.encoding, 1
    with open_bytes(path) if utf8 else io.BytesIO(read_text(path, options.encoding)) as file:
        while lines := file.readlines(_BLOCK_BYTES):
            try:
                block = canonical(b"".join(lines))
            except (SyntaxError, MemoryError):
                # Reading on past the error would not do: an open quote swallows good lines.
                block = b"".join(one_line(line, number) for number, line in enumerate(lines, start))
            yield block
            start += len(lines)


def _split(block: bytes, has_graphs: bool) -> pa.RecordBatch:
    """Canonical lines as statements. This takes half the time of making an object of each term."""
    lines = pc.split_pattern(pa.array([block.removesuffix(b" .\n")], pa.binary()), " .\n").flatten()
    terms = pc.split_pattern(lines, " ", max_splits=2)
    heads, relations, tails = (pc.list_element(terms, at) for at in range(3))
    if has_graphs:
        tails = pc.replace_substring_regex(tails, r' (<[^ "]*>|_:[^ "]+)$', "")
    is_literal = pc.starts_with(tails, '"')
    parts = pc.split_pattern(tails.filter(is_literal), '"', max_splits=1, reverse=True)
    values = _unescaped(pc.binary_slice(pc.list_element(parts, 0), 1, len(block)))
    tags = _bare(pc.replace_substring(pc.list_element(parts, 1), "^^", ""))
    tails = pc.if_else(pc.starts_with(tails, "<<("), QUOTED_TRIPLE.encode(), _bare(tails))
    columns = (
        *(_bare(heads), _bare(relations), pc.replace_with_mask(tails, is_literal, values)),
        pc.replace_with_mask(pa.nulls(len(lines), pa.binary()), is_literal, tags),
    )
    return pa.record_batch([column.view(pa.string()) for column in columns], schema=STATEMENTS)


def _bare(terms: pa.Array) -> pa.Array:
    """Without the angle brackets of an IRI."""
    return pc.if_else(pc.starts_with(terms, "<"), pc.binary_slice(terms, 1, -1), terms)


def _unescaped(values: pa.Array) -> pa.Array:
    """Canonical N-Triples uses only the escapes that JSON has."""
    escaped = pc.match_substring(values, "\\")
    plain = [json.loads(b'"%s"' % value) for value in values.filter(escaped).to_pylist()]
    return pc.replace_with_mask(values, escaped, pa.array(plain, pa.binary()))


def _broken(path: Path, syntax: str, line: int, error: Exception) -> InputError:
    cause = re.sub(r"^Parser error .*?: ", "", error.args[0])[:200]
    hint = " If the file is not UTF-8, name its encoding with --encoding."
    return InputError(
        f"{path} is not valid {syntax} at line {line}: {cause}. To skip and count such lines, "
        f"add --skip-bad-lines.{hint if 'utf' in cause.lower() else ''}"
    )
