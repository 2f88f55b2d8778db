"""What two entities have in common, and where they differ, in the data's own words."""

import numpy as np

from dglkepa.alignment.comparisons import side_by_side
from dglkepa.alignment.duplicates.evidence import Evidence
from dglkepa.data.io.rdf_names import last_part
from dglkepa.rules.wording import Wording

_SINGLE = 0.5
"""A role with at least this weight in `Traits.single` seldom has two values."""


def reasons(evidence: Evidence, pairs: np.ndarray) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in pairs]
    for kind in "names", "descriptions":
        if each := evidence.texts.get(kind):
            closest = each.compare(pairs[:, 0], each, pairs[:, 1])
            for own, cosine, row, other in zip(found, *closest, strict=True):
                if row >= 0:
                    texts = side_by_side(each.texts[row], each.texts[other])
                    own.append(f"{kind} {texts} (cosine {cosine:.2f})")
    words, values = Wording(evidence.facts), evidence.values

    def fact(row: int) -> str:
        index = evidence.index
        return words.query(index.answers[row], index.reverses[index.graph.edge_steps[row]], "it")

    def value(row: int) -> str:
        name = last_part(values.attribute_names[values.attributes[row]])
        return f'{name} "{values.written[row].as_py()[:80]}"'

    for kind, traits in evidence.traits.items():
        wording = fact if kind == "facts" else value
        for own, pair in zip(found, pairs, strict=True):
            ours, theirs = (np.arange(*traits.starts[end : end + 2]) for end in pair)
            shared = ours[np.isin(traits.ids[ours], traits.ids[theirs])]
            if len(shared):
                rarest = wording(shared[traits.holders[traits.ids[shared]].argmin()])
                fewer = min(len(ours), len(theirs))
                own.append(f"{len(shared):,} of {fewer:,} {kind} shared, such as {rarest}")
            roles = np.setdiff1d(
                np.intersect1d(traits.roles[ours], traits.roles[theirs]), traits.roles[shared]
            )
            if len(roles) and traits.single[role := roles[traits.single[roles].argmax()]] > _SINGLE:
                first, second = (
                    wording(rows[traits.roles[rows] == role][0]) for rows in (ours, theirs)
                )
                own.append(f"against: {first}, but {second}")
    peers = evidence.traits["facts"].peers["peers"]
    for own, (first, second) in zip(found, pairs, strict=True):
        if (cosine := peers[first].astype(np.float32) @ peers[second]) > 0.3:
            own.append(f"the same other entities share their facts (cosine {cosine:.2f})")
    return [sorted(own, key=lambda text: text.startswith("against")) for own in found]
