"""What every format must do. A new format adds one writer to `WRITERS`."""

import bz2
import gzip
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from dglkepa.data.io.reading import read_records
from dglkepa.data.io.records import EDGES, TYPES
from dglkepa.data.io.tables import read_triples
from dglkepa.data.literals import LITERALS
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

# IRIs, since all formats can hold those.
X = "http://x.org/"
FACTS = [
    (X + head, X + relation, X + tail)
    for head, relation, tail in [("007", "in", "nan"), ("7", "in", "007"), ("7", "near", "Zoë")]
]
HEADER = ("head", "relation", "tail")


def lines(pattern, top=""):
    def save(path, rows):
        path.write_text(top + "".join(pattern.format(*row) for row in rows), encoding="utf-8")

    return save


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in [("My graph",), (), HEADER, *rows]:
        book.active.append(row)
    book.save(path)


def sparql_json(path, rows):
    terms = [[{"type": "uri", "value": name} for name in row] for row in rows]
    bindings = [dict(zip("spo", row, strict=True)) for row in terms]
    path.write_text(json.dumps({"head": {"vars": list("spo")}, "results": {"bindings": bindings}}))


def rdf_xml(path, rows):
    one = '<r:Description r:about="{0}"><{1} r:resource="{2}"/></r:Description>'
    body = "".join(one.format(head, kind.removeprefix(X), tail) for head, kind, tail in rows)
    rdf = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    path.write_text(f'<r:RDF xmlns:r="{rdf}" xmlns="{X}">{body}</r:RDF>', encoding="utf-8")


WRITERS = {
    "g.tsv": lines("{}\t{}\t{}\n"),
    "g.csv": lines("{2},{0},{1}\n", "tail,head,relation\n"),
    "g.sif": lines("{} {} {}\n"),
    "train2id.txt": lines("{0} {2} {1}\n"),
    "train.del": lines("{}\t{}\t{}\n"),
    "g.parquet": lambda path, rows: pd.DataFrame(rows, columns=HEADER).to_parquet(path),
    "g.xlsx": workbook,
    "g.nt": lines("<{}> <{}> <{}> .\n"),
    "g.ttl": lines("<{}> <{}> <{}> .\n", "@prefix x: <http://x.org/> .\n"),
    "g.owl": rdf_xml,
    "g.jsonld": lambda path, rows: path.write_text(
        json.dumps([{"@id": head, kind: {"@id": tail}} for head, kind, tail in rows])
    ),
    "g.obo": lines("[Term]\nid: {}\nrelationship: {} {}\n\n", "format-version: 1.4\n\n"),
    "results.tsv": lines("<{}>\t<{}>\t<{}>\n", "?s\t?p\t?o\n"),
    "results.json": sparql_json,
}
CODECS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def saved(rows):
        WRITERS[request.param](tmp_path / request.param, rows)
        return tmp_path / request.param

    return saved


def test_names_are_spelled_as_given_and_duplicates_are_one_fact(save, read):
    assert read(save([*FACTS[::-1], FACTS[0]])) == FACTS


def test_the_records_have_their_schemas(save):
    (records,) = read_records(save(FACTS), ReadOptions()).values()
    schemas = [table.schema for table in (records.edges, records.types, records.literals)]
    assert schemas == [EDGES, TYPES, LITERALS]


def test_a_file_can_be_read_as_triples_to_score(save):
    assert sorted(read_triples(save(FACTS)).rows()) == FACTS


def test_a_file_may_be_compressed(save, read):
    path = save(FACTS)
    for suffix, compress in CODECS.items():
        packed = path.with_name(path.name + suffix)
        packed.write_bytes(compress(path.read_bytes()))
        assert read(packed) == FACTS
        packed.write_bytes(packed.read_bytes()[:-12])
        with pytest.raises(InputError, match=packed.name):
            read(packed)
    with zipfile.ZipFile(path.parent / "packed.zip", "w") as archive:
        archive.write(path, path.name)
    assert read(path.parent / "packed.zip") == FACTS


def test_a_file_joins_others_in_a_list(save, write, read):
    assert read([save(FACTS[:2]), write("\t".join(FACTS[2]), "more.tsv")]) == FACTS


def test_a_file_is_found_in_a_folder(save, read):
    assert read(save(FACTS).parent) == FACTS


def test_a_file_with_no_facts_or_no_sense_is_refused_by_name(save, read):
    path = save([])
    with pytest.raises(InputError, match=path.name):
        read(path)
    path.write_bytes(b"\x00\xff\x01 garbage")
    with pytest.raises(InputError, match=path.name):
        read(path)
