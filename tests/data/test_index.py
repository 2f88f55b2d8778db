import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.data.index import TripleIndex

ids = st.sampled_from([0, 1, 2, 3])
triples = st.lists(st.tuples(ids, st.sampled_from([0, 1]), ids))


def array(rows):
    return np.array(rows, np.int64).reshape(-1, 3)


# 2**40 entities overflow a plain 64-bit key.
@given(triples, triples, st.sampled_from([(), (1,)]), st.sampled_from([4, 2**40]))
def test_the_index_equals_a_set(known, asked, undirected, entities):
    index = TripleIndex(array(known), entities, 2, undirected)
    facts = {*known, *((t, r, h) for h, r, t in known if r in undirected)}
    assert index.holds(array(asked)).tolist() == [row in facts for row in asked]
    for anchor, relation, _ in asked:
        tails, heads = index.spans(np.array([anchor] * 2), np.array([relation, relation + 2]))
        assert index.answers[slice(*tails)].tolist() == sorted(
            t for h, r, t in facts if (h, r) == (anchor, relation)
        )
        assert index.answers[slice(*heads)].tolist() == sorted(
            h for h, r, t in facts if (t, r) == (anchor, relation)
        )


@given(triples)
def test_degrees_count_both_ends(known):
    ends = [end for head, _, tail in set(known) for end in (head, tail)]
    assert TripleIndex(array(known), 4, 2).degrees.tolist() == [*map(ends.count, range(4))]
