"""Tables of edges as other programs write them."""

import random

import pytest

from dglkepa.data.io.tables import read_triples
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

PAIRS = [("a", "cites", "b"), ("b", "cites", "c")]


@pytest.mark.parametrize(
    "content",
    [
        "a\tb\nb\tc\n",
        "a b\nb c\n",
        "My papers\nsource,target\na,b\nb,c\n",
        "to,from,weight,date\nb,a,1,2020-01-02\nc,b,-1,\n",
        "source,weight,target\na,0.5,b\nb,2,c\n",
        ",0,1\n0,a,b\n1,b,c\n",
        "# Directed graph: cit.txt\n# Nodes: 3, Edges: 2\n# FromNodeId\tToNodeId\na\tb\nb\tc\n",
        "% asym unweighted\n% 2\na b\nb c\n",
        "Source,Target,Type,Id,Label,timeset,Weight\na,b,Directed,0,,,1\nb,c,Directed,1,,,1\n",
        "source,target,label\na,b,1\nb,c,1\nc,a,0\n",
    ],
)
def test_a_table_with_no_relation_is_named_after_its_file(write, read, content):
    assert read(write(content, "cites.csv")) == PAIRS
    assert read_triples(write(content, "cites.csv")).rows()[:2] == PAIRS


def test_a_column_that_may_be_the_relation_is_not_dropped(write, read):
    path = write("source,target,verb\na,b,likes\nb,c,hates\n", "cites.csv")
    with pytest.raises(InputError, match="--columns source,verb,target"):
        read(path)
    assert read(path, columns="source,target") == PAIRS
    assert read(write("source,verb,target\na,likes,b\n")) == [("a", "likes", "b")]


def test_a_fact_that_names_two_ends_is_no_header(write, read):
    rows = [("start", "before", "end"), ("dawn", "before", "dusk")]
    for order in rows, rows[::-1]:
        assert read(write("".join(",".join(row) + "\n" for row in order))) == sorted(rows)


@pytest.mark.parametrize(
    ("header", "prefix"), [("drug,gene", ""), ("user,item", "u"), ("geneA,geneB", "P")]
)
def test_pairs_under_an_unknown_header_are_refused(write, read, header, prefix):
    path = write(header + "\n" + "".join(f"{prefix}{n},{prefix}{n + 1}\n" for n in range(3)))
    with pytest.raises(InputError, match="looks like a header"):
        read(path)
    assert len(read(path, columns=header)) == 3


def test_weights_with_no_header_are_not_tails(write, read):
    path = write("1 2 0.5\n2 3 0.25\n3 1 2\n", "w.txt")
    with pytest.raises(InputError, match="--columns 1,2 if it is a weight"):
        read(path)
    assert read(path, columns="1,2") == [("1", "w", "2"), ("2", "w", "3"), ("3", "w", "1")]


@pytest.mark.parametrize(
    "content",
    [
        ":START_ID(Reader),:END_ID(Book-ID),:TYPE,type\n1,1,has,x\n1,2,has,y\n",
        "head_type,head,relation,tail_type,tail\nReader,1,has,Book,1\nReader,1,has,Book,2\n",
        "src,src_type,rel,dst,dst_type\n1,Reader,has,1,Book\n1,Reader,has,2,Book\n",
        "relation,x_index,x_id,x_type,y_index,y_id,y_type\n"
        "has,0,1,Reader,1,1,Book\nhas,0,1,Reader,2,2,Book\n",
    ],
)
def test_an_id_is_unique_only_within_its_type(write, named, content):
    facts = read_facts(write(content))
    assert named(facts) == [("Reader:1", "has", "Book:1"), ("Reader:1", "has", "Book:2")]
    assert facts.schema.node_counts == {"Book": 2, "Reader": 1}
    untyped = read_facts(write(content), ReadOptions(types=False))
    assert (untyped.schema, named(untyped)) == (None, named(facts))


def test_chosen_columns_bring_their_types_and_names(write, named):
    path = write("a_id,a_type,a_name,how,b_id,b_type,b_name\n1,herb,mint,eases,2,ill,cough\n")
    facts = read_facts(path, ReadOptions("a_id,how,b_id"))
    assert named(facts) == [("1", "eases", "2")]
    assert facts.schema.edge_types == [("herb", "eases", "ill")]
    assert facts.display_names == {"1": "mint", "2": "cough"}


def test_sif_lines_may_have_several_tails_or_none(write, read):
    assert read(write("a pp b  c\nalone\n\n", "g.sif")) == [("a", "pp", "b"), ("a", "pp", "c")]
    assert read(write("a 1\tpp\tb 2\n", "g.sif")) == [("a 1", "pp", "b 2")]
    with pytest.raises(InputError, match="line 2 has a relation but no tail"):
        read(write("a pp b\nb pp\n", "g.sif"))


def test_apoc_has_nodes_and_edges_in_one_file(write, named):
    facts = read_facts(
        write(
            "_id,_labels,id,name,title,type,_start,_end,_type,source\n"
            "0,:Baker:Person,x,Ada,,tall,,,,\n1,:Loaf,y,,Rye,,,,,\n,,,,,,0,1,BAKES,book\n"
        )
    )
    assert named(facts) == [("0", "BAKES", "1")]
    assert facts.schema.edge_types == [("Baker", "BAKES", "Loaf")]
    assert facts.display_names == {"0": "Ada", "1": "Rye"}


@pytest.mark.parametrize("columns", [None, "subject,predicate,object"])
def test_a_negated_edge_is_no_fact(write, read, columns):
    top = "id,subject,predicate,object,relation,negated,source\n"
    path = write(top + "1,a,r,b,R:1,,x\n2,a,r,c,R:1,True,x\n3,b,r,c,R:1,false,x\n")
    assert read(path, columns=columns) == [("a", "r", "b"), ("b", "r", "c")]
    with pytest.raises(InputError, match="line 2 has 'maybe' under negated"):
        read(write(top + "1,a,r,b,R:1,maybe,x\n"), columns=columns)


@pytest.mark.parametrize("header", ["weight", "Sign", "edge_weight", "score", "weight:int"])
def test_a_weight_is_no_label(write, read, header):
    assert len(read(write(f"source,relation,target,{header}\na,r,b,1\nb,r,c,-1\n"))) == 2


def test_ones_under_an_unknown_header_need_a_choice(write, read):
    path = write("head,relation,tail,z\na,r,b,1\nb,r,c,-1\n")
    with pytest.raises(InputError, match="labels or weights"):
        read(path)
    assert [len(read(path, columns=f"head,relation,tail{z}")) for z in ("", ",z")] == [2, 1]


def test_files_say_which_relations_are_undirected(write, named):
    rows = "a,b,Undirected,near\na,c,Undirected,likes\nb,c,Directed,likes\n"
    facts = read_facts(write("Source,Target,Type,Label\n" + rows), ReadOptions(split=(0, 0)))
    assert [facts.relations[relation] for relation in facts.undirected] == ["near"]
    likes = [(head, tail) for head, relation, tail in named(facts) if relation == "likes"]
    assert likes == [("a", "c"), ("b", "c"), ("c", "a")]
    assert read_facts(write("# Undirected graph: dblp\n1\t2\n")).undirected == (0,)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("prefixes", [("p", "r", "p"), ("", "", ""), ("user", "r", "item")])
def test_a_relation_out_of_the_middle_is_noticed(write, read, seed, prefixes):
    draw = random.Random(seed).randrange
    numbers = [(draw(30), draw(3), draw(30)) for _ in range(60)]
    rows = sorted({tuple(map("{}{}".format, prefixes, row)) for row in numbers})

    def saved(*order):
        return write("".join("\t".join(row[at] for at in order) + "\n" for row in rows))

    assert read(saved(0, 1, 2)) == rows
    with pytest.raises(InputError, match=r"second column looks like entities.*--columns 1,3,2"):
        read(saved(0, 2, 1))
    assert read(saved(0, 2, 1), columns="1,3,2") == rows
    if prefixes[0] == prefixes[2]:
        with pytest.raises(InputError, match="--columns 2,1,3"):
            read(saved(1, 0, 2))
