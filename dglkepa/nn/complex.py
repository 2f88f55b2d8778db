"""ComplEx (Trouillon et al., 2016)."""

import torch
from torch import Tensor

from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.bilinear import Bilinear


def multiply(vectors: Tensor, real: Tensor, imaginary: Tensor) -> Tensor:
    """The product of complex vectors. A row holds its real parts and then its imaginary ones."""
    x, y = vectors.chunk(2, -1)
    return torch.cat([x * real - y * imaginary, x * imaginary + y * real], -1)


def check_even_dim(model: EdgeModel) -> None:
    if model.dim % 2:
        raise InputError(
            f"{type(model).__name__} needs an even dimension, two for each complex number. "
            f"It got {model.dim}."
        )


class ComplEx(Bilinear):
    """The score is `Re Σ h r conj(t)`, over n / 2 complex numbers."""

    def build(self) -> None:
        check_even_dim(self)

    def query(self, anchor: Tensor, relation: Tensor, heads: bool) -> Tensor:
        real, imaginary = relation.chunk(2, -1)
        return multiply(anchor, real, -imaginary if heads else imaginary)
