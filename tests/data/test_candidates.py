from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.data.candidates import Candidates
from dglkepa.data.schema import Schema

COUNTS = {"a": 2, "b": 3, "c": 1, "entity": 2}
TYPES = [name for name, count in COUNTS.items() for _ in range(count)]
types = st.sampled_from(list(COUNTS))


@given(st.sets(st.tuples(types, types), min_size=1), st.sets(st.integers(0, 7)), st.booleans())
def test_candidates_equal_brute_force(pairs, listed, heads):
    schema = Schema(COUNTS, [(head, "r", tail) for head, tail in pairs], [0] * len(pairs))
    candidates = Candidates(8, 1, schema).only(np.array(sorted(listed), np.int64))
    joined = {pair[::-1] for pair in pairs} if heads else pairs
    for anchor, own in enumerate(TYPES):
        allowed = {far for near, far in joined if own in (near, "entity")}
        expected = [entity for entity in sorted(listed) if TYPES[entity] in allowed]
        sets = candidates.sets(np.array([anchor]), int(heads))
        assert candidates[sets[0]].ids.tolist() == expected
        assert candidates.sizes(sets) == len(expected)
        assert candidates.allow(sets, np.arange(8))[0].tolist() == [t in allowed for t in TYPES]
        if expected:
            drawn = Counter(candidates.draw(sets, 4000, np.random.default_rng(0))[0].tolist())
            assert drawn == pytest.approx(dict.fromkeys(expected, 4000 / len(expected)), rel=0.2)
