"""DGL, imported so that it works with today's torch. Use `from dglkepa._dgl import dgl`.

It is imported at first use. That takes half a second, which most commands can do without.
"""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

ETYPE, NID = "_TYPE", "_ID"
"""DGL's own keys of these names."""

# Unset, DGL prints a notice and writes to the user's home folder.
os.environ.setdefault("DGLBACKEND", "pytorch")


def _lacks_its_graphbolt() -> bool:
    """GraphBolt, which we do not use, needs a library that is built for one version of torch, and
    a part that torchdata has dropped."""
    graphbolt, datapipes = _folder("dgl") / "graphbolt", _folder("torchdata") / "datapipes"
    if "dgl" in sys.modules or not graphbolt.is_dir():
        return False
    from importlib.metadata import version

    release = ".".join(version("torch").partition("+")[0].split(".")[:3])
    return not (any(graphbolt.glob(f"*graphbolt_pytorch_{release}.*")) and datapipes.is_dir())


def _folder(package: str) -> Path:
    spec = find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else Path(os.devnull)


if _lacks_its_graphbolt():
    # A graph server asks only whether its graph is of GraphBolt's class.
    _graphbolt = ModuleType("dgl.graphbolt")
    vars(_graphbolt)["FusedCSCSamplingGraph"] = type("FusedCSCSamplingGraph", (), {})
    sys.modules.setdefault("dgl.graphbolt", _graphbolt)


def imported() -> ModuleType:
    return import_module("dgl")


class _Deferred:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(imported(), name)


if TYPE_CHECKING:
    import dgl
else:
    dgl = _Deferred()

__all__ = ["ETYPE", "NID", "dgl", "imported"]
