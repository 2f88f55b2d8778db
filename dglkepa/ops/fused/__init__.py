"""Whole steps of training as kernels, which make no tensor for each pair."""
