"""Generated graphs of several shapes. Each function gives about `count` rows of ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dglkepa.data.triples import distinct


def communities(count, relations=100, size=1000):
    """Ten triples for each entity. Nine in ten stay in a community, which has a few hubs."""
    random, entities = np.random.default_rng(0), count // 10
    heads, elsewhere = random.integers(entities, size=(2, count))
    community = np.where(random.random(count) < 0.9, heads, elsewhere) // size
    tails = (community * size + (size * random.random(count) ** 3).astype(int)) % entities
    names = random.permutation(entities)
    return np.c_[names[heads], random.integers(relations, size=count), names[tails]]


def skewed(count):
    """The tails are a few hubs of the whole graph, and a few of 200 relations have most facts."""
    random, entities = np.random.default_rng(0), count // 10
    shares = random.random((count, 3)) ** [1.5, 3, 4]
    return (shares * [entities, 200, entities]).astype(int)


def typed(count):
    """Each of 24 relations joins two of 6 node types. An entity's type is its id modulo 6."""
    random, triples = np.random.default_rng(0), communities(count, relations=24)
    ends = random.integers(6, size=(24, 2))
    triples[:, ::2] += ends[triples[:, 1]] - triples[:, ::2] % 6
    return triples


def chain(count):
    """One relation, from each entity to the next."""
    return np.c_[np.arange(count), np.zeros(count, int), np.arange(count) + 1]


def many_relations(count):
    """A relation for every five triples, up to 20,000."""
    return communities(count, relations=min(20_000, count // 5))


def dense(count):
    """Each entity is joined to a tenth of the others."""
    random, entities = np.random.default_rng(0), int((10 * count) ** 0.5)
    heads, relations = random.integers([entities, 20], size=(count, 2)).T
    gaps = (relations + random.exponential(size=count)) * entities / 20
    return np.c_[heads, relations, (heads + gaps.astype(int)) % entities]


SHAPES = {
    each.__name__: each for each in (communities, skewed, typed, chain, many_relations, dense)
}


def write(path, triples, has_types=False):
    """As a file of names. With types, they are as in Hetionet: `T2::e14`."""

    def named(prefix, ids):
        return pc.binary_join_element_wise(prefix, pa.array(ids).cast(pa.string()), "")

    def entities(ids):
        names = named("e", ids)
        return pc.binary_join_element_wise(named("T", ids % 6), names, "::") if has_types else names

    heads, relations, tails = np.random.default_rng(0).permutation(distinct(triples)).T
    columns = {"head": entities(heads), "relation": named("r", relations), "tail": entities(tails)}
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)
