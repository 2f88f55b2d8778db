"""`duplicates` on a graph in which some entities were split in two, or on two graphs as one.

python benchmarks/duplicates.py split DATA [--count 500] [--common 0] [--seed 0]
python benchmarks/duplicates.py joined FIRST SECOND REFERENCE

`split` deals each chosen entity's facts and attribute values at random between it and a twin, after
giving both the share `--common` of them. The twin's name is misspelt or shortened, and all ids are
replaced by numbers. `joined` reads two graphs as one, and takes an OAEI alignment for the truth.
Duplicates that the data has of its own count as errors.
"""

import argparse
import gzip
import random
import time
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

import dglkepa
from dglkepa.data.facts import Facts
from dglkepa.data.literals import LITERALS
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.scoring.calibration import calibration_error

RESOURCE = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}resource"


def changed(name, dice):
    words = name.split()
    if dice.random() < 0.5 and len(words) > 1:
        initial, initials = [words[0][0] + ".", *words[1:]], [w[0] + "." for w in words[:-1]]
        return " ".join(dice.choice([initial, [*initials, words[-1]], words[:-1], words[1:]]))
    if dice.random() < 0.25 and len(name) > 6:
        return name[: -len(name) // 4]
    at, letter = dice.randrange(len(name) - 1), dice.choice("etaoinshrdlu")
    middle = dice.choice([name[at + 1], name[at + 1] + name[at], letter + name[at + 1]])
    return name[:at] + middle + name[at + 2 :]


def split(facts, count, common, seed):
    dice, triples = random.Random(seed), facts.known().tolist()
    names = [facts.display_names.get(name, name) for name in facts.entities]
    degrees = np.bincount(facts.known()[:, ::2].ravel(), minlength=len(names))
    chosen = dice.sample([e for e, name in enumerate(names) if degrees[e] > 1 < len(name)], count)
    twins = {entity: len(names) + at for at, entity in enumerate(chosen)}

    def dealt(entity):
        if entity not in twins:
            return [entity]
        both = [entity, twins[entity]]
        return both if dice.random() < common else [dice.choice(both)]

    ids = list(map(str, dice.sample(range(10**6, 10**7), len(names) + count)))
    triples = [(h, r, t) for head, r, tail in triples for h in dealt(head) for t in dealt(tail)]
    names += [changed(names[entity], dice) for entity in chosen]
    literals = [(own, "name", name, "name", "") for own, name in zip(ids, names, strict=True)]
    for entity, *rest in zip(*facts.literals.to_pydict().values(), strict=True):
        if entity in facts.entities and rest[2] == "attribute":
            literals += [(ids[each], *rest) for each in dealt(facts.entities.ids[entity])]
    graph = Facts(
        Vocabulary(ids, "entity"),
        facts.relations,
        np.array(triples),
        display_names=dict(zip(ids, names, strict=True)),
        literals=pa.table(list(zip(*literals, strict=True)), schema=LITERALS),
    )
    return graph, {frozenset((ids[entity], ids[twin])) for entity, twin in twins.items()}


def joined(first, second, reference):
    with (gzip.open if reference.endswith(".gz") else open)(reference, "rb") as file:
        cells = ElementTree.parse(file).iterfind(".//{*}Cell")
    ends = ([cell.find(f"{{*}}entity{side}") for side in (1, 2)] for cell in cells)
    return [first, second], {frozenset(end.get(RESOURCE) for end in pair) for pair in ends}


def report(graph, truth, **settings):
    started = time.process_time()
    found = dglkepa.duplicates(graph, threshold=0.05, **settings)
    seconds = time.process_time() - started
    chances = np.array([each.confidence for each in found])
    true = np.array([frozenset((each.first, each.second)) in truth for each in found])
    hits, listed = true[chances >= 0.5].sum(), (chances >= 0.5).sum()
    print(
        f"{listed:,} listed of {len(truth):,}: precision {hits / max(1, listed):.3f}, recall "
        f"{hits / max(1, len(truth)):.3f}, F1 {2 * hits / max(1, listed + len(truth)):.3f}; "
        f"calibration error {calibration_error(chances, true):.3f}; {seconds:.0f} CPU seconds"
    )
    return found, true


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("how", choices=["split", "joined"])
    parser.add_argument("data", nargs="+")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--common", type=float, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--text-model")
    given = parser.parse_args()
    if given.how == "split":
        facts = dglkepa.load(given.data[0], split=(0, 0)).facts
        case = split(facts, given.count, given.common, given.seed)
    else:
        case = joined(*given.data)
    report(*case, text_model=given.text_model)
