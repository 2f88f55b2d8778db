"""The filtered validation MRR, for peers that have no ranking of their own in Python."""

from collections import defaultdict

import numpy as np


def validation_mrr(job, scores):
    """`scores(anchors, relations, for_heads)` gives a row over all entities. Higher is better."""
    known = defaultdict(list)
    for head, relation, tail in [*job.train.tolist(), *job.valid.tolist()]:
        known[head, relation, False].append(tail)
        known[tail, relation, True].append(head)
    ranks = []
    for for_heads in False, True:
        anchors, relations, answers = np.asarray(job.checked).T[:: -1 if for_heads else 1]
        for row, *query, answer in zip(
            scores(anchors, relations, for_heads), anchors, relations, answers, strict=True
        ):
            ahead = row > row[answer]
            ahead[known[*query, for_heads]] = False
            ranks.append(1 + ahead.sum())
    return float((1 / np.array(ranks)).mean())
