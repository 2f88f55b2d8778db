"""What is too large to read."""

import os

from dglkepa.errors import InputError

MAX_NAME_BYTES = 64 * 1024

# Reading holds the text, its cells and their ids at once.
_MEMORY_PER_BYTE = 8


def memory_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def max_text_bytes() -> int:
    return memory_bytes() // _MEMORY_PER_BYTE


def check_size(size: int, origin: str) -> None:
    """Refuse `size` bytes of unpacked data if this machine could not hold them."""
    limit = max_text_bytes()
    if size > limit:
        raise InputError(
            f"{origin} is too large: the limit is {limit / 1e9:.1f} GB of unpacked data, "
            f"1/{_MEMORY_PER_BYTE} of this machine's memory."
        )
