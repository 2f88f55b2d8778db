import pytest

from dglkepa.data.io.tables import OPEN, Column, read_table, read_triples
from dglkepa.data.options import ReadOptions
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError, UnknownNameError

ENTITIES, RELATIONS = Vocabulary(["arm", "hand"], "entity"), Vocabulary(["of"], "relation")


def test_rows_keep_their_order_and_duplicates(write):
    table = read_triples(write("hand\tof\tarm\n\narm\tof\tarm\nhand\tof\tarm\n"))
    assert table.triples(ENTITIES, RELATIONS).tolist() == [[1, 0, 0], [0, 0, 0], [1, 0, 0]]
    assert table.labels is None
    assert table.where(1).endswith("facts.txt, line 3")


def test_an_unknown_name_gets_its_line_and_the_nearest(write):
    table = read_triples(write("hand\tof\tarm\nhnad\tof\tarm\n"))
    with pytest.raises(UnknownNameError, match=r"line 2.*'hnad'.*'hand'"):
        table.triples(ENTITIES, RELATIONS)
    assert table.triples(ENTITIES, RELATIONS, strict=False)[1].tolist() == [OPEN, 0, 0]


@pytest.mark.parametrize(
    "content",
    ["hand\tof\t?\n?\tof\tarm\n", "hand\tof\n\tof\tarm\n", "tail,relation,head\n,of,hand\narm,of,"],
)
def test_queries_have_an_open_end(write, content):
    table = read_triples(write(content), queries=True)
    assert table.triples(ENTITIES, RELATIONS).tolist() == [[1, 0, OPEN], [OPEN, 0, 0]]


@pytest.mark.parametrize("content", ["hand\tof\n", "hand,of,\n", "head,relation\nhand,of\n"])
def test_queries_may_all_lack_a_tail(write, content):
    assert read_triples(write(content), queries=True).rows() == [("hand", "of", "")]


def test_a_query_needs_a_relation(write):
    with pytest.raises(InputError, match="has 1 of the 3 columns"):
        read_triples(write("hand\narm\n"), queries=True)


def test_a_query_needs_one_end(write):
    with pytest.raises(InputError, match="line 2 has neither"):
        read_triples(write("hand\tof\t?\n?\tof\t?\n"), queries=True)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a\tr\tb\t1\nb\tr\ta\t-1\n", None),
        ("a,r,b,1.0\nb,r,a,0.0\n", None),
        ("a;r;b;1,00E+00\nb;r;a;-1,00E+00\n", None),
        ("Label,source,type,target\nTRUE,a,r,b\nFALSE,b,r,a\n", None),
        ("head,relation,tail,verdict\na,r,b,1\nb,r,a,-1\n", None),
        ("a,b,r,1\nb,a,r,-1\n", "1,3,2"),
        ("x,y,z,label\na,r,b,1\nb,r,a,0\n", "x,y,z"),
        ("ok,x,y,z\nyes,a,r,b\nno,b,r,a\n", "x,y,z,ok"),
    ],
)
def test_labels(write, content, columns):
    table = read_triples(write(content), ReadOptions(columns))
    assert table.rows() == [("a", "r", "b"), ("b", "r", "a")]
    assert table.labels.tolist() == [True, False]


@pytest.mark.parametrize("labels", [("1", ""), ("1", "2"), ("pos", "neg")])
def test_unclear_labels_are_refused(write, labels):
    with pytest.raises(InputError, match="where a label is 1 or -1"):
        read_triples(write("head,relation,tail,label\na,r,b,{}\nb,r,a,{}\n".format(*labels)))


def test_a_label_column_may_be_a_caption_or_the_relation(write):
    table = read_triples(write("head,relation,tail,label\na,r,b,one\nb,r,c,two\nc,r,d,three\n"))
    assert (table.labels, table.notes) == (None, ("Columns not used: label.",))
    assert read_triples(write("source,target,label\na,b,r\n")).rows() == [("a", "r", "b")]


@pytest.mark.parametrize("content", ["007\tx y\r\n", "\ufeffKG2;Left\nx y;007\n", "007,x y"])
def test_other_tables(write, content):
    wanted = [Column("left"), Column("right", ["kg2"]), Column("score", required=False)]
    table = read_table(write(content), wanted)
    assert (table["left"], table["right"], "score" in table) == (["007"], ["x y"], False)


def test_type_columns_come_with_the_triples(write):
    table = read_triples(write("head_type,head,relation,tail_type,tail\nherb,0,eases,ill,0\n"))
    assert table.rows() == [("0", "eases", "0")]
    assert (table["head_type"], table["tail_type"]) == (["herb"], ["ill"])
    assert "head_type" not in read_triples(write("a,r,b\n"))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("Paris, Texas\nname\n2,4-D\n", "list.txt"),
        ('id\n"Paris, Texas"\nname\n"2,4-D"\n', "list.csv"),
        ('rank,id\n1,"Paris, Texas"\n2,name\n3,"2,4-D"\n', "list.csv"),
    ],
)
def test_a_list_of_names(write, content, name):
    table = read_table(write(content, name), [Column("entity", ["id"], ["name"])])
    assert table["entity"] == ["Paris, Texas", "name", "2,4-D"]


def test_a_name_that_kept_its_apostrophe_is_found(write):
    table = read_triples(write("'=1,of,arm\n"))
    assert table.ids("head", Vocabulary(["arm", "=1"], "entity")).tolist() == [1]
