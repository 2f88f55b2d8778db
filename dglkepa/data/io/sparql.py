"""The results of a SPARQL SELECT, as TSV, CSV, JSON or XML. Each row is a statement."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dglkepa.data.io.columns import locate
from dglkepa.data.io.compression import plain_name
from dglkepa.data.io.delimited import read_delimited, read_text
from dglkepa.data.io.grid import Grid
from dglkepa.data.io.headers import HEAD, RELATION, TAIL
from dglkepa.data.io.labels import LABEL as TRUTH
from dglkepa.data.io.labels import read_labels
from dglkepa.data.io.rdf_graph import to_records
from dglkepa.data.io.rdf_statements import LABEL, as_rows, import_oxigraph, tabulate
from dglkepa.data.io.records import EDGES, Records
from dglkepa.data.io.sparql_syntax import BARE_NODE, holds_terms, results_syntax
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError


def is_sparql_results(path: Path, options: ReadOptions) -> bool:
    """Whether a file holds SPARQL results, or is a TSV whose cells are spelled as theirs are."""
    return results_syntax(path, options.encoding) is not None


def read_sparql(path: Path, options: ReadOptions) -> Records:
    """Columns are found as in any table. `?xLabel` names `?x`, as in Wikidata's results."""
    results = _Results(path, options)
    statements = tabulate(results.triples())
    records = to_records(statements, path, {}, results.skipped)
    edges = records.edges
    if results.truths:
        false = set(as_rows(statements.take(results.false_rows()).select(EDGES.names)))
        true = pa.array([edge not in false for edge in as_rows(edges)], pa.bool_())
        edges = edges.append_column("label", true)
    return replace(records, edges=edges, notes=(*records.notes, *results.notes))


def _text(term: Any) -> str:
    return getattr(term, "value", "")


class _Results:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._oxigraph = import_oxigraph(path)
        self._syntax = results_syntax(path, options.encoding) or "TSV"
        self._header: list[str] | None = None
        self.skipped: list[int] = []
        self.notes: list[str] = []
        self.truths: list[tuple[int, int, str]] = []
        """Where a column says which rows are true: a row's place among the triples, line, cell."""

    def false_rows(self) -> np.ndarray:
        places, numbers, cells = zip(*self.truths, strict=True)
        grid = Grid([pa.chunked_array([cells])], str(self._path), np.array(numbers))
        return np.array(places)[~read_labels(grid, 0)]

    def triples(self) -> Iterator[tuple[Any, Any, Any]]:
        oxigraph, unbound, given = self._oxigraph, 0, count()
        label, by_file = oxigraph.NamedNode(LABEL), oxigraph.Literal(plain_name(self._path).stem)
        places = None
        for number, row in self._csv_rows() if self._syntax == "CSV" else self._rows():
            if places is None:
                places, labels = self._places(row)
            head, tail = row[places["head"]], row[places["tail"]]
            relation = row[places["relation"]] if "relation" in places else by_file
            if head is None or relation is None or tail is None:
                unbound += 1
            elif isinstance(head, oxigraph.NamedNode | oxigraph.BlankNode):
                place = next(given)
                if "label" in places:
                    self.truths.append((place, number, _text(row[places["label"]])))
                yield head, relation, tail
            else:
                raise InputError(
                    f"{self._where(number)} has {str(head)[:80]} as its head, where an IRI is "
                    "needed. Say which columns are the head, relation and tail with --columns."
                )
            for node, name in labels:
                if type(row[node]) is oxigraph.NamedNode and type(row[name]) is oxigraph.Literal:
                    next(given)
                    yield row[node], label, row[name]
        if unbound:
            self.notes.append(f"Rows with an empty cell skipped in {self._path.name}: {unbound:,}.")

    def _rows(self) -> Iterator[tuple[int, list[Any]]]:
        text, first = read_text(self._path, self._options.encoding), 1
        if tsv := self._syntax == "TSV":
            text, first = self._under_variables(text)
        syntax = getattr(self._oxigraph.QueryResultsFormat, self._syntax)
        try:
            solutions = self._oxigraph.parse_query_results(text, syntax)
            if not tsv:
                self._header = [variable.value for variable in solutions.variables]
        except (SyntaxError, AttributeError) as error:  # the answer to an ASK has no variables
            raise InputError(f"{self._path} is not the result of a SELECT: {error}") from None
        for number in count(first):
            try:
                row = list(next(solutions))
            except StopIteration:
                return
            except SyntaxError as error:
                if not (tsv and self._options.skip_bad_lines):
                    cause = re.sub(r" (on|in) line \d+", "", error.msg).strip()[:200]
                    hint = " To skip and count such lines, add --skip-bad-lines." * tsv
                    raise InputError(f"{self._where(number)} is not RDF: {cause}.{hint}") from None
                self.skipped.append(number)
                continue
            if any(term is not None for term in row):
                yield number, row

    def _csv_rows(self) -> Iterator[tuple[int, list[Any]]]:
        oxigraph = self._oxigraph

        def term(cell: str | None) -> Any:
            if not cell:
                return None
            if BARE_NODE.fullmatch(cell):
                with suppress(ValueError):  # text may start as an IRI does
                    return (
                        oxigraph.BlankNode(cell[2:]) if cell[0] == "_" else oxigraph.NamedNode(cell)
                    )
            return oxigraph.Literal(cell)

        grid = read_delimited(self._path, self._options.encoding, 3)
        self._header = [cell.lstrip("?") for cell in grid.row(0)]
        rows = zip(grid.numbers, *(cells.to_pylist() for cells in grid.columns), strict=True)
        for number, *cells in islice(rows, 1, None):
            yield number, list(map(term, cells))

    def _under_variables(self, text: bytes) -> tuple[bytes, int]:
        """A TSV as the parser wants it, and the line of its first row. Takes off any header."""
        body = text.lstrip()
        line = 1 + text[: len(text) - len(body)].count(b"\n")
        body = re.sub(rb"(?m)[ \t]\. *$", b"", body.rstrip(b"\n"))  # N-Triples' full stop
        top, _, rest = body.partition(b"\n")
        cells = top.decode().split("\t")
        if not holds_terms(top.decode()):
            self._header, body, line = [cell.lstrip("?$") for cell in cells], rest, line + 1
        variables = "\t".join(f"?v{at}" for at in range(len(cells))).encode()
        return b"\n".join([variables, re.sub(rb"(?m)^$", b"\t" * (len(cells) - 1), body)]), line

    def _places(self, row: list[Any]) -> tuple[dict[str, int], list[tuple[int, int]]]:
        """The columns of the head, relation and tail, and of each node with its label."""
        header, chosen = self._header or [], self._options.column_list()
        labels = [
            (at, header.index(f"{name}Label"))
            for at, name in enumerate(header)
            if f"{name}Label" in header
        ]
        named = {name for _, name in labels}
        free = [at for at in range(len(row)) if chosen or at not in named]
        cells = [pa.chunked_array([[_text(row[at])]]) for at in free]
        titles = [header[at] for at in free] if header else None
        grid = Grid(cells, str(self._path), np.array([1]), "row", titles)
        wanted = [HEAD, TAIL] if len(chosen or free) == 2 else [HEAD, RELATION, TAIL, TRUTH]
        places = {part: free[at] for part, at in locate(grid, wanted, chosen).items()}
        if unused := [n for at, n in enumerate(header) if at not in {*places.values(), *named}]:
            self.notes.append(f"Columns not used: {', '.join(unused)}.")
        return places, labels

    def _where(self, number: int) -> str:
        return f"{self._path}, {'line' if self._syntax in ('TSV', 'CSV') else 'row'} {number}"
