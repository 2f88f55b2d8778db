"""Missing facts, doubtful facts and matching entities in knowledge graphs, on DGL."""

import os
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# A waiting thread spins for long by default, which is ruinous when another program wants its core.
# OpenMP reads this when torch is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")

# Imported on first use: torch and DGL take seconds to load.
_HOMES = {
    "InputError": "dglkepa.errors",
    "JobError": "dglkepa.errors",
    "Recipe": "dglkepa.training.recipe",
    "Run": "dglkepa.api.run",
    "align": "dglkepa.api.align",
    "analyze_structures": "dglkepa.structure",
    "compare": "dglkepa.experiments.comparing",
    "duplicates": "dglkepa.api.duplicates",
    "evaluate": "dglkepa.api.evaluate",
    "fit": "dglkepa.api.fit",
    "join": "dglkepa.api.cluster",
    "load": "dglkepa.data.dataset",
    "partition": "dglkepa.api.cluster",
    "tune": "dglkepa.experiments.tuning",
}
_PACKAGES = ("data", "nn", "sampling", "structure")

__all__ = [*_HOMES, *_PACKAGES, "dgl"]


def __getattr__(name: str) -> Any:
    if name == "dgl":
        return import_module("dglkepa._dgl").imported()
    if name in _PACKAGES:
        return import_module(f"dglkepa.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'dglkepa' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
