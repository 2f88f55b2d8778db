"""Matching by names, values and types, with no seeds."""

import random
from string import ascii_lowercase
from types import SimpleNamespace

import numpy as np
import pandas
import pytest

import dglkepa
from dglkepa.errors import InputError
from dglkepa.lexical.model import TextModel


def align(*arguments, **settings):
    return dglkepa.align(*arguments, model="none", **settings)


def catalogue(prefix, nodes, edges=None, columns=("name",)):
    """A graph of opaque ids, and its node table. By default, no two of its nodes are linked."""
    edges = edges or [(at, at + len(nodes)) for at in range(len(nodes))]
    rows = [(f"{prefix}{head}", "near", f"{prefix}{tail}") for head, tail in edges]
    table = pandas.DataFrame(nodes, columns=list(columns))
    table.insert(0, "id", [f"{prefix}{at}" for at in range(len(nodes))])
    return rows, table


def matched(first, second, **settings):
    return align(first[0], second[0], nodes_1=first[1], nodes_2=second[1], **settings)


def word(generator):
    return "".join(generator.choices(ascii_lowercase, k=7))


def test_sure_names_start_the_model_and_the_propagation(twin_rows):
    left, right, seeds, test = twin_rows
    # Only the seeds keep a name: all other entities of the second graph become numbers.
    named, ends = {name for _, name in seeds}, sorted({end for row in right for end in row[::2]})
    name = {end: end if end in named else f"Q{at}" for at, end in enumerate(ends)}
    right = [(name[head], relation, name[tail]) for head, relation, tail in right]
    test = [(first, name[second]) for first, second in test]
    found = dglkepa.align(left, right, test=test, epochs=2).to_dict()
    assert found["links"]["seeds"] == 0
    assert found["f1"] > 0.85
    assert (
        dglkepa.align(left, right, test=test, propagation=False, epochs=8, dim=32).to_dict()[
            "hits@10"
        ]
        > 0.4
    )  # chance is 0.03


def test_names_synonyms_descriptions_and_iris():
    columns = "name", "synonym", "description"
    first = catalogue(
        "a", [("Zürich", "", ""), ("heart", "cor|ticker", ""), ("", "", "")], None, columns
    )
    second = catalogue(
        "b", [("ticker", "", ""), ("ZURICH", "", ""), ("Grand Canyon", "", "")], None, columns
    )
    first[0].append(("http://x.org/place#Grand_Canyon", "near", "a9"))
    found = set(matched(first, second).links())
    assert found >= {("a0", "b1"), ("a1", "b0"), ("http://x.org/place#Grand_Canyon", "b2")}

    texts = ["a striped horse of the African plains", "a bird that cannot fly", "a sour fruit"]
    first, second = (
        catalogue(p, t, None, ["description"]) for p, t in (("a", texts), ("b", texts[::-1]))
    )
    assert set(matched(first, second).links()) >= {("a0", "b2"), ("a1", "b1"), ("a2", "b0")}


@pytest.mark.parametrize("form", ["{}", "Q{}", "http://x.org/Person{}", "MA_{:07}"])
def test_opaque_ids_are_never_evidence(form):
    chain = [(form.format(at), "next", form.format(at + 1)) for at in range(30)]
    with pytest.raises(InputError, match="nothing to start from"):
        align(chain, chain)


def test_values_match_under_other_names_and_spellings():
    generator = random.Random(0)
    people = [(word(generator), 1 + at % 28, 1950 + at // 3, 1000 + 7 * at) for at in range(60)]
    first = [(town, f"{year}-03-{day:02}", pay, "yes") for town, day, year, pay in people]
    second = [(f"{pay:,}.0", f"{day} March {year}", town[:-1]) for town, day, year, pay in people]
    found = matched(
        catalogue("a", first, None, ["town", "born", "pay", "active"]),
        catalogue("b", second[::-1], None, ["Lohn", "geboren", "Ort"]),
    )
    assert set(found.links()) >= {(f"a{at}", f"b{59 - at}") for at in range(60)}
    attributes = {(each.first, each.second) for each in found.relations if each.kind == "attribute"}
    assert attributes == {("born", "geboren"), ("pay", "Lohn")}
    assert 'born / geboren "1950-03-01" ~ "1 March 1950"' in found.explain("a0", "b59")[0].text


def test_a_rare_value_matches_and_a_common_one_does_not():
    first = catalogue("a", [("red", "978-3-16")] + [("red", "")] * 9, None, ["colour", "isbn"])
    second = catalogue("b", [("red", "")] * 9 + [("red", "978-3-16")], None, ["hue", "code"])
    assert set(matched(first, second).links()) - {("a10", "b19")} == {("a0", "b9")}


@pytest.mark.parametrize("types", [("City", "Person"), ("Stadt", "Mensch")])
def test_types_must_agree_whatever_they_are_called(types):
    generator = random.Random(0)
    names, columns = [word(generator) for _ in range(30)], ["name", "type"]
    first = [(name, ("City", "Person")[at % 2]) for at, name in enumerate(names)]
    second = [(name, types[at % 2]) for at, name in enumerate(names)]
    first = catalogue("a", [*first, ("Paris", "City")], None, columns)
    second = catalogue("b", [*second, ("Paris", types[1])], None, columns)
    found = set(matched(first, second).links())
    assert found >= {(f"a{at}", f"b{at}") for at in range(30)}
    assert ("a30", "b30") not in found
    assert ("a30", "b30") in matched(first, second, types=False).links()


def test_a_duplicate_is_a_second_partner_and_a_namesake_is_not():
    names = ["Ada Acorn", "Frog Marsh", "Otter Films", "Moth Studios", "Owl Ferry"]
    edges = [(0, 1), (0, 2), (3, 4)]
    first = catalogue("a", names, edges)
    second = catalogue("b", [*names, "Ada Acorn", "Ada Acorn"], [*edges, (5, 1), (5, 2), (6, 4)])
    assert {b for a, b in matched(first, second).links() if a == "a0"} == {"b0", "b5"}
    single = matched(first, second, one_to_one=True).links()
    assert len({a for a, _ in single}) == len(single) >= 4


def test_a_node_with_a_name_and_no_fact_is_matched():
    first, second = (catalogue(p, ["Louvre", "Paris", "Atlantis"], [(0, 1)]) for p in "ab")
    assert ("a2", "b2") in matched(first, second).links()


def test_confidences_hold_with_no_seeds_where_half_have_no_partner():
    generator = random.Random(0)
    words = [word(generator) for _ in range(60)]
    names = [generator.sample(words, 3) for _ in range(1500)]
    edges = [generator.sample(range(1500), 2) for _ in range(4000)]

    def copy(prefix):
        kept = [generator.random() < 0.55 for _ in names]
        shown = [
            " ".join(n[: generator.choice((2, 3))]) * k for n, k in zip(names, kept, strict=True)
        ]
        return catalogue(prefix, shown, [e for e in edges if kept[e[0]] and kept[e[1]]])

    found = matched(copy("a"), copy("b"))
    assert found.to_dict()["confidence_from"] == "decoys"
    rows = [row for row in found.matches if row.graph == 1 and row.best_candidate]
    chance = np.array([row.confidence for row in rows])
    is_right = np.array([row.entity[1:] == row.best_candidate[1:] for row in rows])
    for low, high, gap in (0, 0.2, 0.1), (0.2, 0.9, 0.2), (0.9, 1, 0.05):
        inside = (chance > low) & (chance <= high)
        assert inside.sum() > 50
        assert abs(chance[inside].mean() - is_right[inside].mean()) < gap


def test_validation_weighs_names_that_mislead_in_part(twin_rows):
    left, right, seeds, test = twin_rows
    ends = sorted({end for row in right for end in row[::2]})
    moved = random.Random(0).sample(ends, len(ends) // 2)
    name = dict(zip(ends, ends, strict=True)) | dict(zip(moved, moved[1:] + moved[:1], strict=True))
    right = [(name[head], relation, name[tail]) for head, relation, tail in right]
    seeds, test = ([(a, name[b]) for a, b in links] for links in (seeds, test))
    usual, alone = (
        align(left, right, seeds, test=test, names=on).to_dict() for on in (True, False)
    )
    assert usual["weights"]["names"] < 0.2
    assert usual["hits@1"] >= alone["hits@1"]


def test_relations_are_listed_with_their_direction(twins):
    found = {
        (each.first, each.second, each.inverse) for each in align(twins, seeds=False).relations
    }
    assert found == {
        ("directed_by", "directed", True),
        ("stars", "acted_in", True),
        ("written_by", "screenplay", False),
        ("made_by", "studio", False),
        ("sequel_of", "follows", False),
        ("born_in", "birthplace", False),
        ("married_to", "spouse", False),
        ("based_in", "seat", False),
    }


def test_a_match_is_explained_by_names_and_matched_neighbours():
    first = [("Louvre", "in", "Paris"), ("Louvre", "shows", "Mona_Lisa")]
    second = [("paris", "has", "le louvre")]
    found = align(first, second)
    assert list(map(str, found.explain("Louvre", "le louvre"))) == [
        'names: "Louvre" ~ "le louvre"',
        "neighbours: (in → Paris) = (has ← paris)",
    ]
    rows = found.to_pandas(explain=True).set_index("entity")
    assert rows.evidence["paris"] == "; ".join(map(str, found.explain("Paris", "paris")))


@pytest.mark.parametrize(
    ("folder", "graphs", "least"),
    [
        ("anatomy", ("mouse.owl", "human.owl"), 0.88),
        ("person1", ("person11.rdf", "person12.rdf"), 0.99),
    ],
)
def test_oaei(benchmark_folder, folder, graphs, least):
    *files, reference = (
        benchmark_folder(f"oaei/{folder}") / f"{f}.gz" for f in (*graphs, "reference.rdf")
    )
    assert align(*files, test=reference).to_dict()["f1"] >= least


def test_a_text_model_matches_across_languages_and_its_vectors_are_kept(tmp_path, monkeypatch):
    meanings = {"dog": 0, "Hund": 0, "town": 1, "Stadt": 1, "tree": 2, "Baum": 2}
    encoded, width = [], [4]

    def encode(texts, **_):
        encoded.extend(texts)
        return np.eye(width[0])[[meanings.get(text, 3) for text in texts]]

    monkeypatch.setattr(TextModel, "_network", SimpleNamespace(encode=encode))
    first, second = (
        catalogue("a", ["dog", "town", "tree"]),
        catalogue("b", ["Baum", "Hund", "Stadt"]),
    )
    for width[0], times in (4, 1), (4, 1), (5, 2):  # at the last, the name is another model's
        found = matched(first, second, text_model="words", out=tmp_path, overwrite=True)
        assert set(found.links()) >= {("a0", "b1"), ("a1", "b2"), ("a2", "b0")}
        assert encoded.count("Hund") == times
        assert len(list(tmp_path.glob("*.safetensors"))) == 1
