import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dglkepa.data import limits
from dglkepa.data.io.tables import read_triples
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError
from dglkepa.tasks.sheets import write_sheet

FACTS = [("arm", "part_of", "body"), ("hand", "near", "Zoë"), ("hand", "part_of", "arm")]


def text(rows=FACTS, separator="\t", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


@pytest.mark.parametrize("separator", ["\t", ","])
def test_names_that_look_like_values_stay_names(write, read, separator):
    words = ["nan", "NA", "null", "None", "true", "007", "7", "7.0", "1e3", "1000000"]
    rows = [(word, word, "x") for word in words]
    assert read(write(text(rows, separator))) == sorted(rows)


def test_integer_ids_with_gaps_are_names(write):
    facts = read_facts(write("0\t1\t2\n900\t1\t07\n"))
    assert facts.entities.names == ["0", "07", "2", "900"]


def test_accents_in_two_encodings_are_one_name(write):
    path = write("Zo\u00eb\tr\tRene\u0301\nZoe\u0308\tr\tx\n")
    facts = read_facts(path)
    assert facts.entities.names == ["Rene\u0301", "Zo\u00eb", "x"]
    assert facts.entities.id("Ren\u00e9") == 0
    assert read_triples(path).ids("head", facts.entities).tolist() == [1, 1]


def test_csv_quotes_are_removed(write, read):
    rows = read(write('"Paris, Texas",in,USA\n"say ""hi""",in,USA\n'))
    assert rows == [("Paris, Texas", "in", "USA"), ('say "hi"', "in", "USA")]


def test_tsv_names_are_kept_as_they_are(write, read):
    names = ['"Weird', "# one", "#two", '"quoted"', "a b", "a/b:c.d", "x, y; z", "東京", 'end"']
    rows = [(name, "is", name) for name in names]
    assert read(write(text(rows))) == sorted(rows)


SAVINGS = {
    "commas": text(separator=","),
    "semicolons": text(separator=";"),
    "bars": text(separator="|"),
    "spaces": text(separator=" "),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "bom": "\ufeff" + text(),
    "empty rows": "\n" + text(end="\n\n \n\t\t\n"),
    "rows of commas": text(separator=",", end="\n,,\n"),
    "no last newline": text().rstrip(),
    "trailing separators": text(end="\t\n"),
    "one trailing separator": text().replace("\n", "\t\n", 1),
    "padded": text(separator=" , "),
    "quoted tsv": text([[f'"{name}"' for name in row] for row in FACTS]),
    "padded and quoted": text([[f'"{name}"' for name in row] for row in FACTS], ", "),
    "title": "My graph\n\nhead\trelation\ttail\n" + text(),
    "padded title": "My graph,,\n,,\nhead,relation,tail\n" + text(separator=","),
    "joined files": "".join("head\trelation\ttail\n" + text([row]) for row in FACTS),
    "pandas index": pd.DataFrame(FACTS, columns=["head", "relation", "tail"]).to_csv(),
    "pandas defaults": pd.DataFrame(FACTS).to_csv(),
    "pandas index alone": pd.DataFrame(FACTS).to_csv(header=False),
    "count line": "3\n" + text(),
    "comments": "# Made by hand\n# on\ta\tMonday\n\n" + text(),
    "commented header": "# v2\n# tail\trelation\thead\n" + text([row[::-1] for row in FACTS]),
    "pandas numbers": pd.DataFrame(FACTS).to_csv(index=False),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_gives_the_same_graph(write, read, saving):
    assert read(write(SAVINGS[saving])) == FACTS


def test_gzip(write, read):
    packed = gzip.compress(text().encode())
    assert read(write(packed, "facts.tsv.gz")) == FACTS
    with pytest.raises(InputError, match="not a whole gzip file"):
        read(write(packed[:-12], "cut.tsv.gz"))


@pytest.mark.parametrize(
    "header",
    [
        ("head", "relation", "tail"),
        ("Subject", "PREDICATE", "Object"),
        ("source", "type", "target"),
        (":START_ID", ":TYPE", ":END_ID"),
        (":START_ID(Part)", ":TYPE", "partId:END_ID"),
        ("s", "p", "o"),
    ],
)
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (3, 0, 2, 4, 1)])
def test_columns_are_taken_by_header(write, read, header, order):
    rows = [(*header, "weight", "remark"), *((*row, "0.5", "") for row in FACTS)]
    assert read(write(text([[row[at] for at in order] for row in rows], ","))) == FACTS


def test_a_first_fact_made_of_header_words_is_kept(write, read):
    rows = [("s", "p", "o"), ("o", "p", "s")]
    assert read(write(text(rows))) == sorted(rows)


def test_an_unknown_header_asks_for_columns(write, read):
    path = write("Entity A,Entity B,Link\n" + text([(h, t, r) for h, r, t in FACTS], ","))
    with pytest.raises(InputError, match=r"line 1 looks like a header.*--columns"):
        read(path)
    assert read(path, columns="Entity A,link,Entity B") == FACTS
    assert len(read(path, columns="1,3,2")) == 4


def test_a_first_row_unlike_the_rest_is_pointed_out(write):
    rows = [("who", "does", "what"), *((f"a{n}", "likes", f"a{n + 1}") for n in range(5))]
    assert "If it is a header" in read_facts(write(text(rows))).notes[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_needs_the_option(write, read, encoding):
    path = write(text().encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding) == FACTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tr\tb\n\nb\tr\nc\tr\td\n", "facts.txt, line 3 has 2 of 3 cells"),
        ("a\tr\tb\r\n\r\nb\t\tc\r\n", "facts.txt, line 3 has an empty relation"),
        ("a,r,b\nParis, Texas,in,USA\nb,r,c\n", "line 2 has 4 cells where other rows have 3"),
        ('head,relation,tail,note\na,r,b,"x\ny"\n,r,c,z\n', "line 4 has an empty head"),
        ("id,head,relation,tail,note\n1,a,r,b,x\n2,r,c,y\n", "line 3 has 4 of 5 cells"),
        ('a,r,b\nb,r,"c\nc,r,d\nd,r,e\n', "line 2 has a quote left open"),
        ('a,r,b\nb,r,"c\nc,r,d"\n', "line 2 has a line break in its tail"),
        ('head,relation,tail,note\na,r,b,"x\nb,r,c,y\n', "line 2 has a quote left open"),
        ("who,does,what\n" + "".join(f"{n},0,1\n" for n in range(20)), "looks like a header"),
        ("My graph\n" + text(), "line 1 has 1 of 3 cells. If it is a title"),
        ("made,by,me\nhead,relation,tail\na,r,b\n", "line 2 looks like a header"),
        ("a\nb\n", "1 of the 3 columns"),
        ("My graph,,\n" + text(separator=","), "line 1 has an empty relation. If it is a title"),
        ("My graph\na,b\nb,c\n", "line 1 has 1 of 2 cells. If it is a title"),
        ("4\n" + text(), "has 4 rows, but has 3"),
        ("a,b,c,d,e\n", "5 columns and no known header.*--columns"),
        ("a,r,b,0.5\n", "'0.5' in column 4.*--columns"),
        ("source,target,type,label\na,b,q,r\n", "which column is the relation.*--columns"),
        ("a, b;r;c, d\n", "by commas or by semicolons"),
        ("", "is empty"),
        ("\n \n,,\n", "is empty"),
        ("head,relation,tail\n", "is empty"),
        pytest.param(
            "a\tr\t" + "x" * 70_000, "line 1 has a tail over the limit of 64 kB", id="70k"
        ),
        pytest.param("x" * 200_000 + ",r,b", "64 kB", id="200k"),
        pytest.param("a\tr\tb\n" + "x" * 9_000_000 + "\tr\tb", "64 kB", id="9M"),
    ],
)
def test_a_bad_file_gets_its_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read_facts(write(content))


@pytest.mark.parametrize("columns", ["1", "1,1,2", "1,2,9", "0,1,2", "a,b,nowhere"])
def test_bad_columns(write, read, columns):
    with pytest.raises(InputError, match="--columns"):
        read(write(text()), columns=columns)


def test_json_lines_are_not_taken_for_csv(write):
    with pytest.raises(InputError, match=r"\.jsonl file"):
        read_facts(write('{"head": "a", "relation": "r", "tail": "b"}\n', "facts.jsonl"))


def test_more_text_than_memory_holds_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "max_text_bytes", lambda: 1000)
    content = text().encode() * 100
    for path in (write(content), write(gzip.compress(content), "facts.txt.gz")):
        with pytest.raises(InputError, match="too large: the limit is"):
            read_facts(path)


names = st.text('ab7 ,;|"#é', min_size=1, max_size=6).filter(lambda name: name == name.strip())


@given(rows=st.lists(st.tuples(names, names, names), min_size=1), separator=st.sampled_from(",;"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, read, rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("head", "relation", "tail"), *rows])
    path = tmp_path_factory.mktemp("csv") / "facts.csv"
    path.write_bytes(file.getvalue().encode())
    assert read(path) == sorted(set(rows))


@given(content=st.text('ab1-\t\t,," \n\n\r', max_size=40))
def test_any_text_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("noise") / "facts.txt"
    path.write_bytes(content.encode())
    try:
        assert len(read_facts(path).train) > 0
    except InputError as error:
        assert "facts.txt" in str(error) or "nothing to train on" in str(error)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    rows=st.lists(st.tuples(names, names, names), min_size=1),
    note=st.text('a"\t\n,', max_size=5),
    separator=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    index=st.booleans(),
)
def test_what_pandas_writes_is_read_back(
    tmp_path_factory, read, rows, note, separator, quoting, index
):
    frame = pd.DataFrame(rows, columns=["head", "relation", "tail"]).assign(note=note, weight=1e-7)
    path = tmp_path_factory.mktemp("pandas") / "facts.txt"
    frame.to_csv(path, sep=separator, quoting=quoting, index=index)
    assert read(path) == sorted(set(rows))


def test_tsv_names_that_start_and_end_in_a_quote_stay_in_their_rows(write, read):
    rows = [('"Weird', "is", "x"), ("y", "is", '12"')]
    assert read(write(text(rows))) == rows


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_long_cell_with_line_breaks(tmp_path, read, separator):
    story = 'One, "two";\tthree\n' * 10_000
    frame = pd.DataFrame(FACTS, columns=["head", "relation", "tail"]).assign(text=[story, "", "x"])
    frame.to_csv(tmp_path / "facts.csv", sep=separator, index=False)
    assert len(story) > 128 * 1024
    assert read(tmp_path / "facts.csv") == FACTS


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_our_own_sheets_read_back_as_the_same_names(tmp_path, write, read, name):
    heads = ["=1+1", "'=1+1", "''-2", "@x", "'tis", 'a "b"', "007"]
    count = len(heads)
    columns = {"head": heads, "relation": ["+"] * count, "tail": ["-"] * count}
    write_sheet(tmp_path / name, [{**columns, "score": [-1e-7] * count}])
    assert read(tmp_path / name) == sorted((head, "+", "-") for head in heads)
    assert read(write("'=1,r,b\n", "theirs.csv")) == [("'=1", "r", "b")]
