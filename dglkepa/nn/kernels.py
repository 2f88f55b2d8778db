"""Whether a class still has the formula that one of its parent's kernels computes."""

from functools import cache
from inspect import getattr_static
from typing import Any

_EDGE_FUNCTION = ("__call__", "forward", "edge_udf", "relation_ids", "relation_vectors")


def keeps_kernel(model: type, kernel: str, built_in: tuple[str, ...] = ()) -> bool:
    """Whether the class `model` leaves the formula as it is in the class that declares the member
    `kernel`.

    The formula is the edge function, all that the declaring class has beyond `EdgeModel` except
    its `open_pieces`, and the members that this kernel has `built_in`.
    """
    return _keeps_kernel(model, kernel, built_in)


@cache
def _keeps_kernel(model: Any, kernel: str, built_in: tuple[str, ...]) -> bool:
    owner = next(base for base in model.__mro__ if kernel in vars(base))
    root = next(base for base in reversed(model.__mro__) if "open_pieces" in vars(base))
    added = {name for name in dir(owner) if not name.startswith("__")} - set(dir(root))
    pieces = (*_EDGE_FUNCTION, *(added - set(owner.open_pieces)), *built_in)
    return all(getattr_static(model, name) is getattr_static(owner, name) for name in pieces)
