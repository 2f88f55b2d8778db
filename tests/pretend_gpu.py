"""A second device that computes on the CPU, and is as strict as a GPU about what may meet what.

Its tensors say that they are on `meta`. They refuse `numpy()`, and any operation with a CPU tensor
that CUDA would refuse, so code that forgets to move a tensor fails here too.
"""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
aten = torch.ops.aten
_TAKE_CPU_INDICES = {aten.index.Tensor, aten.index_put_.default, aten.index_put.default}
_WAIT = {"_local_scalar_dense", "nonzero", "_unique2", "unique_consecutive", "equal", "bincount"}
_WAIT |= {"masked_select", "repeat_interleave"}
TRANSFERS = Counter()
"""The operations that would copy between the devices, or make the CPU wait for a result."""


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, held.shape, **layout, dtype=held.dtype, device=DEVICE
        )
        tensor.held = held
        return tensor

    def tolist(self):
        TRANSFERS["tolist"] += 1
        return self.held.tolist()

    def __repr__(self):
        return f"OnGpu({self.held})"

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), keywords=None):
        return _run(operation, arguments, keywords or {})


class PretendGpu(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        return _run(operation, arguments, keywords or {})


def held(values):
    return tree_map_only(OnGpu, lambda tensor: tensor.held, values)


def _run(operation, arguments, keywords):
    tensors = [x for x in tree_leaves((arguments, keywords)) if isinstance(x, torch.Tensor)]
    is_there = any(isinstance(tensor, OnGpu) for tensor in tensors)
    if not is_there and keywords.get("device") != DEVICE:
        return operation(*arguments, **keywords)
    uploads = any(not isinstance(x, OnGpu) and x.dim() for x in tensors)
    masks = operation in _TAKE_CPU_INDICES and any(x.dtype == torch.bool for x in tensors[1:])
    downloads = is_there and (keywords.get("device") or DEVICE) != DEVICE
    if uploads or masks or downloads or operation.overloadpacket.__name__ in _WAIT:
        TRANSFERS[operation] += 1
    if operation in _TAKE_CPU_INDICES:
        tensors = [arguments[0], *arguments[2:3]]
    if is_there and operation is not aten.copy_.default:
        assert all(isinstance(x, OnGpu) or not x.dim() for x in tensors), (
            f"{operation} mixes devices"
        )
    target = keywords.get("device") or DEVICE
    on_cpu = keywords | {"device": "cpu"} if "device" in keywords else keywords
    result = operation(*held(arguments), **held(on_cpu))
    if target != DEVICE or (operation is aten.copy_.default and arguments[0].is_cpu):
        return result
    wrapped = tree_map_only(torch.Tensor, lambda tensor: OnGpu(tensor.resolve_conj()), result)
    return (
        return_and_correct_aliasing(operation, arguments, keywords, wrapped)
        if is_there
        else wrapped
    )
