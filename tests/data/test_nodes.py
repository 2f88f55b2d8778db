"""Node tables, node types, and folders of node and edge tables."""

import random
import zipfile

import openpyxl
import pandas as pd
import pytest

import dglkepa
from dglkepa import dgl
from dglkepa.data.options import ReadOptions
from dglkepa.data.schema import UNTYPED
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

EDGES = [("b1", "bakes", "l1"), ("b2", "bakes", "l1")]


def read_with(nodes, edges=EDGES, **options):
    return read_facts(edges, ReadOptions(nodes=nodes, split=(0, 0), **options))


def type_of(facts):
    return {facts.entities[e]: name for name, ids in facts.schema.ranges.items() for e in ids}


def literals(facts):
    columns = facts.literals.select(["entity", "attribute", "value", "role"]).to_pydict()
    return sorted(zip(*columns.values(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "id,name,type\nb1,Ada,Baker\nb2,Hal,Baker\nl1,Rye,Loaf\n",
        "Staff\n\nKind;Label;Id\nBaker;Ada;b1\nBaker;Hal;b2\nLoaf;Rye;l1\n",
        "key:ID,name:string,:LABEL\nb1,Ada,Baker\nb2,Hal,Baker\nl1,Rye,Loaf\n",
        "~id,~label,name:String\nb1,Baker,Ada\nb2,Baker,Hal\nl1,Loaf,Rye\n",
        "id,label,name\nb1,Baker,Ada\nb2,Baker,Hal\nl1,Loaf,Rye\n",
        "node_id,node_index,node_type,node_name\n7,b1,Baker,Ada\n8,b2,Baker,Hal\n9,l1,Loaf,Rye\n",
        "b1\tAda\tBaker\nb2\tHal\tBaker\nl1\tRye\tLoaf\nl2\tOat\tLoaf\n",
        "id,name,labels\nb1,Ada,\"['Baker']\"\nb2,Hal,:Baker\nl1,Rye,Loaf\n",
    ],
)
def test_a_node_table_gives_types_and_names(write, content):
    facts = read_with(write(content))
    types, names = (
        {"b1": "Baker", "b2": "Baker", "l1": "Loaf"},
        {"b1": "Ada", "b2": "Hal", "l1": "Rye"},
    )
    if "Oat" in content:
        types["l2"], names["l2"] = "Loaf", "Oat"
    assert (type_of(facts), facts.display_names) == (types, names)


def test_the_nodes_of_a_much_larger_graph_are_not_entities(write):
    facts = read_with(write("id,name\nb1,Ada\n" + "".join(f"x{n},Ex\n" for n in range(4))))
    assert facts.entities.names == ["b1", "b2", "l1"] and "no fact has them: 4" in facts.notes[-1]


def test_literals_are_kept_also_for_nodes_in_no_fact(write):
    story = "Bakes.\n" * 20_000 + "Daily."
    facts = read_with(
        write(f'id,name,synonym,description,born:int\nb1,Ada,A|Addy,"{story}",007\nx,Ex,,,\n')
    )
    assert facts.entities.names == ["b1", "b2", "l1", "x"] and facts.schema is None
    assert literals(facts) == [
        ("b1", "born", "007", "attribute"),
        ("b1", "description", story, "description"),
        ("b1", "name", "Ada", "name"),
        ("b1", "synonym", "A", "synonym"),
        ("b1", "synonym", "Addy", "synonym"),
        ("x", "name", "Ex", "name"),
    ]


def test_a_node_table_may_be_a_data_frame_with_other_accents():
    nodes = pd.DataFrame({"type": ["person"]}, index=pd.Index(["Zoe\u0308"], name="id"))
    facts = read_with(nodes, [("Zo\u00eb", "r", "x")])
    assert type_of(facts) == {"Zo\u00eb": "person", "x": UNTYPED}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\nx,Ex\n", "names none of the graph's entities"),
        ("id,name\nb1,Ada\n,Hal\n", "line 3 has an empty id"),
        ("id,name,type\nb1,Ada,Baker\nb2,Hal\n", "line 3 has 2 of 3 cells"),
        ("id,name,type\nb1,Ada,Baker\nb1,Rye,Loaf\n", "'b1' belongs to .* Baker, Loaf"),
    ],
)
def test_a_bad_node_table_gets_its_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read_with(write(content))


def test_of_several_labels_the_commonest_that_tells_nodes_apart_is_the_type(write):
    facts = read_with(write("id,type\nb1,Thing;Actor;Person\nb2,Person|Thing\nl1,Thing\n"))
    assert type_of(facts) == {"b1": "Person", "b2": "Person", "l1": "Thing"}
    others = [(entity, value) for entity, _, value, _ in literals(facts)]
    assert others == [("b1", "Actor"), ("b1", "Thing"), ("b2", "Thing")]
    facts = read_with(write("id,type\nb1,Person;Actor\nb2,Person\nl1,Person\n"))
    assert facts.schema.node_counts == {"Person": 3}


def test_prefixes_are_types_only_if_nearly_all_names_have_one():
    typed = read_facts([("Herb::1", "r", "Ill::1"), ("Herb::2", "r", "Ill::1")])
    assert typed.schema.node_counts == {"Herb": 2, "Ill": 1}
    assert read_facts([("std::map", "r", "tree"), ("std::set", "r", "tree")]).schema is None


def test_classes_are_types_as_far_as_train_states_them(write, tmp_path):
    write("".join(f"{n}\trdf:type\tex:{'AB'[n % 2]}\n" for n in range(8)), "train.txt")
    write("new\trdf:type\tex:A\n", "test.txt")
    counts = read_facts(tmp_path).schema.node_counts
    assert counts == {"A": 4, "B": 4, "Class": 2, UNTYPED: 1}


@pytest.mark.parametrize("seed", range(4))
def test_a_typed_table_is_the_heterograph_that_dgl_would_build(seed):
    pick = random.Random(seed).choice
    kinds, ids = ["b", "B", "a c", "a"], list(map(str, range(12)))
    rows = {(pick(kinds), pick(ids), pick("rRs"), pick(kinds), pick(ids)) for _ in range(50)}
    frame = pd.DataFrame(rows, columns=["head_type", "head", "relation", "tail_type", "tail"])
    data = dglkepa.load(frame, split=(0, 0))
    graph, schema = data[0], data.facts.schema
    by_dgl = dgl.heterograph({(row[0], row[2], row[3]): ([0], [0]) for row in rows})
    assert (schema.edge_types, list(schema.node_counts)) == (by_dgl.canonical_etypes, by_dgl.ntypes)
    assert data.relations.names == ["R", "r", "s"]
    found = {
        (data.names(etype[0])[head], etype[1], data.names(etype[2])[tail])
        for etype in graph.canonical_etypes
        for head, tail in zip(*graph.edges(etype=etype), strict=True)
    }
    assert found == {(f"{a}:{head}", kind, f"{b}:{tail}") for a, head, kind, b, tail in rows}


FOLDERS = {
    "neo4j": {
        "people.csv": "id:ID(P),name,:LABEL\n1,Ada,Baker\n2,Hal,Baker\n",
        "bread.csv": ":ID(L),name,:LABEL\n1,Rye,Loaf\n2,Oat,Loaf\n",
        "work.csv": ":START_ID(P),:END_ID(L),:TYPE\n1,1,bakes\n",
        "school.csv": ":START_ID(P),:END_ID(P),:TYPE\n1,2,taught\n",
    },
    "neo4j with a space and none": {
        "people.csv": ":ID,name,:LABEL\n1,Ada,Baker\n2,Hal,Baker\n",
        "bread.csv": ":ID(Loaf),name\n1,Rye\n",
        "bakes.csv": ":START_ID,:END_ID(Loaf)\n1,1\n",
        "taught.csv": ":START_ID,:END_ID\n1,2\n",
    },
    "neo4j with header files": {
        "Baker-header.csv": ":ID;name;:LABEL\n",
        "Baker-part000.csv": "a;Ada;Baker\n",
        "Baker-part001.csv": "h;Hal;Baker\nr;Rye;Loaf\n",
        "links-header.csv": ":START_ID;:END_ID;:TYPE\n",
        "links-part000.csv": "a;r;bakes\na;h;taught\n",
    },
    "kgx": {
        "kg_nodes.tsv": "id\tcategory\tname\nX:1\tThing|Baker\tAda\nX:2\tThing|Baker\tHal\n"
        "Y:1\tThing|Loaf\tRye\n",
        "kg_edges.tsv": "id\tsubject\tpredicate\tobject\n1\tX:1\tbakes\tY:1\n2\tX:1\ttaught\tX:2\n",
    },
    "a file for each relation and type": {
        "nodes/Baker.csv": "id,name\na,Ada\nh,Hal\n",
        "nodes/Loaf.csv": "id,title\nr,Rye\n",
        "edges/bakes.tsv": "a\tr\n",
        "edges/taught.csv": "source,target\na,h\n",
    },
    "type columns": {
        "nodes.csv": "id,type,name\n0,Baker,Ada\n1,Baker,Hal\n0,Loaf,Rye\n1,Oven,Big\n",
        "edges.csv": "h,head_type,r,t,tail_type\n0,Baker,bakes,0,Loaf\n0,Baker,taught,1,Baker\n",
    },
    "splits": {
        "train.txt": "a\tbakes\tr\na\ttaught\th\n",
        "entity2name.txt": "a\tAda\nh\tHal\nr\tRye\n",
        "entity2type.txt": "a\tBaker\nh\tBaker\nr\tLoaf\n",
    },
    "libkge": {
        "train.del": "0\t0\t2\n0\t1\t1\n",
        "entity_ids.del": "0\ta\n1\th\n2\tr\n",
        "relation_ids.del": "0\tbakes\n1\ttaught\n",
        "nodes.csv": "id,name,type\na,Ada,Baker\nh,Hal,Baker\nr,Rye,Loaf\n",
    },
}


def assert_bakery(facts, named):
    shown = facts.display_names
    rows = sorted((shown[head], relation, shown[tail]) for head, relation, tail in named(facts))
    assert rows == [("Ada", "bakes", "Rye"), ("Ada", "taught", "Hal")]
    assert facts.schema.edge_types == [("Baker", "bakes", "Loaf"), ("Baker", "taught", "Baker")]


@pytest.mark.parametrize("layout", FOLDERS)
def test_a_folder_or_its_zip_is_one_graph(tmp_path, write, named, layout):
    with zipfile.ZipFile(tmp_path / "graph.zip", "w") as archive:
        for name, content in {**FOLDERS[layout], "README.txt": "Read me"}.items():
            archive.write(write(content, f"graph/{name}"), f"graph/{name}")
    for source in "graph", "graph.zip":
        facts = read_facts(tmp_path / source)
        assert_bakery(facts, named)
        (unread,) = [note for note in facts.notes if note.startswith("Not read")]
        assert unread.replace("graph/", "") == "Not read: README.txt."


def test_a_workbook_is_a_folder_of_sheets(tmp_path, named, read):
    book = openpyxl.Workbook()
    sheets = {
        "About v1.2": [["Made by hand"]],
        "Who": [
            ["id", "name", "type"],
            [1, "Ada", "Baker"],
            [2, "Hal", "Baker"],
            [3, "Rye", "Loaf"],
        ],
        "Links": [["from", "type", "to"], [1, "bakes", 3], [1, "taught", 2]],
        "Broken": [[], ["x", "r", "y"], ["x", None, "z"]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "graph.xlsx")
    facts = read_facts(path)
    assert_bakery(facts, named)
    assert "Not read: About v1.2, Broken." in facts.notes
    assert read(path / "Links") == [("1", "bakes", "3"), ("1", "taught", "2")]
    with pytest.raises(InputError, match="Broken, row 3 has an empty relation"):
        read(path / "Broken")


def test_files_beside_splits(tmp_path, write, named):
    write("a\tb\n", "cites/train.tsv")
    write("b\ta\n", "cites/test.tsv")
    write("b\tc\n", "cites/train2.tsv")
    write('a\tSaid "hi"\n', "cites/entity2text.txt")
    write("b\t<http://x.org/year>\t1999.0\n", "cites/literals.txt")
    facts = read_facts(tmp_path / "cites")
    assert (named(facts), named(facts, "test")) == ([("a", "cites", "b")], [("b", "cites", "a")])
    assert "Not read: train2.tsv." in facts.notes
    assert literals(facts) == [
        ("a", "description", 'Said "hi"', "description"),
        ("b", "http://x.org/year", "1999.0", "attribute"),
    ]


def test_a_list_of_files_keeps_labels_and_splits(write, named):
    files = {"train.txt": "a,r,b\n", "more.txt": "b,r,c,1\nc,r,d,-1\n", "test.txt": "a,r,c\n"}
    facts = read_facts([str(write(content, name)) for name, content in files.items()])
    assert named(facts) == [("a", "r", "b"), ("b", "r", "c")]
    assert named(facts, "test") == [("a", "r", "c")]


def test_an_id_of_two_types_needs_its_type_in_every_file(write):
    typed = write("head,head_type,relation,tail,tail_type\n1,A,r,1,B\n", "typed.csv")
    with pytest.raises(InputError, match=r"'1' belongs to .* A, B"):
        read_facts([typed, write("1,r,2\n", "plain.csv")])


@pytest.mark.parametrize("part", [lambda data: data.facts, lambda data: data[0]])
def test_options_work_or_are_refused_on_a_graph_that_has_ids(part):
    rows = [(f"A::{head}", "r", f"B::{tail}") for head in range(5) for tail in range(6)]
    source = part(dglkepa.load(rows, split=(0, 0)))
    assert read_facts(source, ReadOptions(types=False)).schema is None
    assert read_facts(source, ReadOptions(undirected="r")).undirected == (0,)
    assert len(read_facts(source, ReadOptions(split=(0, 0.2))).test) == 6
    for option in {"nodes": "n.csv"}, {"columns": "1,2,3"}, {"encoding": "cp1252"}:
        with pytest.raises(InputError, match=f"--{next(iter(option))} cannot apply"):
            read_facts(source, ReadOptions(**option))


def test_hetionet_has_types_and_names(benchmark_folder):
    facts = read_facts(benchmark_folder("hetionet"))
    assert (len(facts.entities), len(facts.known()), len(facts.literals)) == (8_928, 40_356, 47_031)
    assert ("Compound", "CtD", "Disease") in facts.schema.edge_types
    assert facts.display_names["Disease::DOID:1826"] == "epilepsy syndrome"
