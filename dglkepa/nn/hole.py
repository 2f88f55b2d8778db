"""HolE (Nickel et al., 2016)."""

from torch import Tensor
from torch.fft import irfft, rfft

from dglkepa.nn.bilinear import Bilinear


class HolE(Bilinear):
    """The score is `r · (h ⋆ t)`, with the circular correlation `(h ⋆ t)[k] = Σ h[i] t[i + k]`."""

    def query(self, anchor: Tensor, relation: Tensor, heads: bool) -> Tensor:
        if not len(anchor):  # the FFT refuses an empty batch
            return anchor
        spectrum = rfft(relation)
        return irfft(rfft(anchor) * (spectrum.conj() if heads else spectrum), self.dim)
