import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dglkepa.data.facts import Facts, no_triples
from dglkepa.data.literals import LITERALS
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.lexical.index import cosines, nearest
from dglkepa.lexical.ngrams import NAMES, PROSE, NGrams
from dglkepa.lexical.texts import Texts, descriptions_of, names_of
from dglkepa.lexical.values import DATE, NUMBER, STRING, values_of
from dglkepa.lexical.vectors import embed
from dglkepa.lexical.words import readable_parts, words_of


def graph(ids, *literals):
    """Literals are (entity, role, value), or with an attribute's name for the role."""
    roles = "name", "synonym", "description"
    rows = [(e, a, v, a if a in roles else "attribute", "") for e, a, v in literals]
    table = pa.Table.from_pylist(
        [dict(zip(LITERALS.names, r, strict=True)) for r in rows], LITERALS
    )
    return Facts(
        Vocabulary(ids, "entity"), Vocabulary([], "relation"), no_triples(), literals=table
    )


def test_words_ignore_case_accents_and_punctuation():
    written = [
        "Left_Hand",
        "hasPart",
        "Zürich (Stadt)",
        "STRAßE 12",
        "北京市",
        "ガス",
        "हिंदी",
        "?!",
    ]
    plain = ["left hand", "has part", "zurich stadt", "strasse 12", "北京市", "ガス", "हिंदी", ""]
    assert words_of(pa.array(written)).to_pylist() == plain


def test_opaque_ids_and_numbers_in_ids_give_no_words():
    opaque = ["/m/027rn", "http://www.wikidata.org/entity/Q42", "0260881", "Gene::1017", "GO:0008"]
    opaque += ["http://a.org/x#Person10", "urn:uuid:deadbeef-face-4abc-beef-0123456789ab"]
    opaque += [f"http://a.org/x#NCI_{n}" for n in range(3)]
    named = {"http://a.org/Caf%C3%A9_Noir": "cafe noir", "dbr:Apollo_11": "apollo", "ox": "ox"}
    found = words_of(readable_parts([*opaque, *named])).to_pylist()
    assert found == [""] * len(opaque) + list(named.values())


def test_names_come_by_role_and_once_each():
    facts = graph(
        ["http://a.org/Big_Apple", "Q1", "Q2"],
        ("http://a.org/Big_Apple", "synonym", "NYC"),
        ("http://a.org/Big_Apple", "name", "New York"),
        ("http://a.org/Big_Apple", "synonym", "new_york"),
        ("Q1", "name", "Q1"),
        ("Q2", "description", "a town"),
        ("Q2", "name", "http://a.org/Ulm_2"),
        ("absent", "name", "nobody"),
    )
    names = names_of(facts)
    assert names.words.to_pylist() == ["new york", "nyc", "big apple", "ulm"]
    assert names.counts.tolist() == [3, 0, 1]
    assert names.joined().written.to_pylist() == ["New York; NYC; Big_Apple", "Ulm"]
    assert descriptions_of(facts).counts.tolist() == [0, 0, 1]


def test_ngrams_agree_with_scikit_learn():
    from sklearn.feature_extraction.text import CountVectorizer

    written = ["left hand", "right hand", "handle", "a banana band", "left left"]

    def products(**options):
        counts = CountVectorizer(**options).fit_transform(written).toarray()
        rows = np.log(np.maximum(1, counts)) + (counts > 0)
        rows *= np.log1p(len(written) / (counts > 0).sum(0))
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return rows @ rows.T

    expected = 0.4 * products(token_pattern=r"\w+") + 0.01 * np.eye(len(written))
    expected += 0.6 * products(analyzer="char_wb", ngram_range=(2, 3))
    (rows,) = NGrams(word_share=0.4).vectors(Texts.one_each(written))
    np.testing.assert_allclose((rows @ rows.T).toarray(), expected / 1.01, atol=1e-5)


ENTITIES = st.lists(st.lists(st.text("abé ", max_size=6), max_size=3), max_size=6)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(ENTITIES, ENTITIES, st.sampled_from([NAMES, PROSE]))
def test_entities_are_as_near_as_their_nearest_texts(first, second, encoder):
    def texts(entities):
        owners = np.repeat(np.arange(len(entities)), [*map(len, entities)] or 0)
        written = pa.array([text for each in entities for text in each], pa.string())
        return Texts.of(written, owners, len(entities))

    ours, theirs = embed([texts(first), texts(second)], encoder)
    products, expected = (ours.rows @ theirs.rows.T).toarray(), np.zeros((len(first), len(second)))
    np.maximum.at(expected, np.ix_(ours.texts.owners, theirs.texts.owners), products)
    some, others = np.indices(expected.shape).reshape(2, -1)
    found, rows, other_rows = ours.compare(some, theirs, others)
    np.testing.assert_allclose(found, expected.ravel(), atol=1e-5)
    has = rows >= 0
    np.testing.assert_allclose(products[rows[has], other_rows[has]], found[has], atol=1e-5)
    ids, near = ours.nearest(theirs, 9)
    listed = np.zeros((len(first), len(second) + 1))
    np.put_along_axis(listed, ids, near, 1)
    np.testing.assert_allclose(listed[:, :-1], expected, atol=1e-5)
    assert (np.diff(near) <= 0).all()


def test_little_work_finds_misspelt_names_and_equal_names_of_common_words():
    random = np.random.default_rng(0)
    rare = ["".join(random.choice(list("abcdefghijklmnop"), 10)) for _ in range(2000)]
    common = [f"{a} {b}" for a in rare[:40] for b in rare[40:80]]
    misspelt = [name[:4] + name[5:] for name in rare[80:]]
    ours, theirs = embed([Texts.one_each(misspelt + common), Texts.one_each(rare[80:] + common)])
    right = ours.nearest(theirs, 1, work=30).ids[:, 0] == np.arange(len(ours.texts))
    assert right[: len(misspelt)].mean() > 0.97
    assert right[len(misspelt) :].all()


@pytest.mark.parametrize("count", [0, 5, 6000])
def test_dense_rows_are_found_through_clusters(count):
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, 16))
    rows, queries = (
        (each / np.linalg.norm(each, axis=1, keepdims=True)).astype(np.float16)
        for each in (rows, random.normal(size=(200, 16)))
    )
    products = queries.astype(float) @ rows.astype(float).T
    expected = -np.sort(-np.hstack([products, np.zeros((200, 3))]))[:, :3]
    ids, found = nearest(queries, rows, 3)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    asking, places = np.nonzero(ids >= 0)
    pairs = cosines(queries, asking, rows, ids[asking, places])
    np.testing.assert_allclose(pairs, found[found > 0], atol=1e-5)
    assert np.isclose(nearest(queries, rows, 3, work=2500).cosines, expected).mean() > 0.85


def test_values_are_equal_however_they_are_spelt():
    same = [
        ("1,200", "1.2e3", NUMBER),
        ("+07", "7.0", NUMBER),
        ("1990-05-03", "3 May 1990", DATE),
        ("1871-12-31T00:00:00Z", "18711231", DATE),
        ("Café  Noir", "cafe-noir", STRING),
    ]
    apart = [("-3", "3"), ("12345678901234567890", "12345678901234567891"), ("N/A", "N/A")]
    ids = [f"e{n}" for n in range(len(same + apart))]
    ours, theirs = values_of(
        *(
            graph(ids, *((e, "x", row[side]) for e, row in zip(ids, same + apart, strict=True)))
            for side in (0, 1)
        )
    )
    pairs, rows, other_rows = ours.shared(np.arange(len(ids)), theirs, np.arange(len(ids)))
    assert pairs.tolist() == rows.tolist() == other_rows.tolist() == list(range(len(same)))
    assert ours.kinds[rows].tolist() == [kind for *_, kind in same]
    np.testing.assert_allclose(ours.numbers[:4], [1200, 7, 1990.335, 1871.997], atol=0.005)


def test_a_rare_value_counts_for_more_and_an_id_for_nothing():
    ids = ["p1", "p2", "p3", "p4"]
    said = [(e, "country", "Peru") for e in ids] + [(e, "phone", "555") for e in ids[:2]]
    (values,) = values_of(graph(ids, *said, *((e, "key", e) for e in ids), ("p1", "fax", "555")))
    found = cosines(values.rows, np.array([0, 0, 2]), values.rows, np.array([1, 2, 2]))
    np.testing.assert_allclose(found, np.log([2 * 3, 2, 2]), rtol=1e-6)
    (none,) = values_of(graph(ids))
    assert (nearest(none.rows, none.rows, 2).ids == -1).all()
