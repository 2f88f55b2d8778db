"""Batches of queries, and negatives for them."""

from dglkepa.sampling.truncated import TruncatedNegativeSampler, neighbour_graph

__all__ = ["TruncatedNegativeSampler", "neighbour_graph"]
