"""DGL, imported so that it works with today's torch. Use `from dglkepa._dgl import dgl`."""

import os
import sys
from importlib.metadata import version
from types import ModuleType

# Unset, DGL prints a notice and writes to the user's home folder.
os.environ.setdefault("DGLBACKEND", "pytorch")

if version("dgl").startswith("2.1."):
    # Its GraphBolt, which we do not use, loads a library built for old torch versions only.
    # A graph server asks only whether its graph is of GraphBolt's class.
    _graphbolt = ModuleType("dgl.graphbolt")
    vars(_graphbolt)["FusedCSCSamplingGraph"] = type("FusedCSCSamplingGraph", (), {})
    sys.modules.setdefault("dgl.graphbolt", _graphbolt)

import dgl

__all__ = ["dgl"]
