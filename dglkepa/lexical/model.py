"""Vectors from a sentence-transformers model, which runs on this machine."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.errors import InputError, extra
from dglkepa.lexical.texts import Texts
from dglkepa.lexical.words import spaced


class TextModel:
    """It remembers what it has encoded, and needs its weights only for texts that are new to it."""

    def __init__(self, name: str, kept: Mapping[str, Tensor] | None = None) -> None:
        """`kept` is from `to_tensors`."""
        self.name = name
        self._keys = kept["keys"].numpy() if kept else np.zeros(0, np.int64)
        self._rows = kept["rows"].numpy() if kept else np.zeros((0, 0), np.float16)

    @classmethod
    def load(cls, name: str | PathLike[str]) -> "TextModel":
        """From a folder or the hub, at once, so that an error comes before any other work."""
        folder = Path(name).expanduser()
        model = cls(str(folder.resolve() if folder.is_dir() else name))
        _ = model._network
        return model

    def to_tensors(self) -> dict[str, Tensor]:
        """The vectors so far, by a hash of their text."""
        return {"keys": torch.from_numpy(self._keys), "rows": torch.from_numpy(self._rows)}

    def of_only(self, texts: Texts) -> "TextModel":
        """One that has the vectors of these texts and of no others."""
        other, places = copy(self), np.unique(self._places(texts))
        other._keys, other._rows = self._keys[places], self._rows[places]
        return other

    def vectors(self, *texts: Texts) -> list[np.ndarray]:
        """A unit row of float16 for each text."""
        places = self._places(*texts)
        return np.split(self._rows[places], np.cumsum(list(map(len, texts)))[:-1])

    def _places(self, *texts: Texts) -> np.ndarray:
        """In `_rows`, which gains those that it lacks."""
        written = [text for each in texts for text in spaced(each.written).to_pylist()]
        digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in written)
        keys = np.frombuffer(digests, "<i8")
        distinct, firsts = np.unique(keys, return_index=True)
        if len(new := firsts[~np.isin(distinct, self._keys)]):
            rows = self._encode([written[at] for at in new])
            self._rows = np.concatenate([self._rows, rows]) if len(self._rows) else rows
            self._keys = np.append(self._keys, keys[new])
        order = np.argsort(self._keys)
        return order[np.searchsorted(self._keys, keys, sorter=order)]

    def _encode(self, texts: list[str]) -> np.ndarray:
        options = {"batch_size": 64, "normalize_embeddings": True, "show_progress_bar": False}
        parts = (texts[first : first + 65_536] for first in range(0, len(texts), 65_536))
        return np.concatenate(
            [self._network.encode(part, **options).astype(np.float16) for part in parts]
        )

    @cached_property
    def _network(self) -> Any:
        with extra("text", "A text model needs"):
            from sentence_transformers import SentenceTransformer
        try:
            return SentenceTransformer(self.name, device="cpu")
        except Exception as error:  # the hub, its HTTP client and each format have their own
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The text model {self.name!r} could not be loaded: {reason} Give the name of a "
                "sentence-transformers model on the Hugging Face hub, or a folder that holds one."
            ) from None
