"""DistMult (Yang et al., 2015)."""

from torch import Tensor

from dglkepa.nn.bilinear import Bilinear


class DistMult(Bilinear):
    """The score is `Σ h r t`, the same both ways round."""

    def query(self, anchor: Tensor, relation: Tensor, heads: bool) -> Tensor:
        return anchor * relation
