"""Public benchmarks by name: downloaded once, checked, and kept in a cache."""

import hashlib
import logging
import os
import re
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from dglkepa.data.facts import SPLITS
from dglkepa.data.io.folders import split_files
from dglkepa.errors import InputError

CACHE_VARIABLE = "DGLKEPA_CACHE"


@dataclass(frozen=True)
class Benchmark:
    downloads: dict[str, str | None]
    """The addresses of one archive or three files, each with its SHA-256 where that is known."""
    md5s: tuple[str, str, str]
    """Of train, valid and test. They pick those files out of the download, whatever their names."""


_GITHUB = "https://raw.githubusercontent.com"
_CONVE = f"{_GITHUB}/TimDettmers/ConvE/f3c0eb286025410fa5b4c04696c918264163d0ca"
_COMPLEX = f"{_GITHUB}/ttrouill/complex/dc4eb93408d9a5288c986695b58488ac80b1cc17"
_KGDATASETS = f"{_GITHUB}/ZhenfengLei/KGDatasets/3f8c12defd62c94cc512a693228906b019ff73b9"


def _three_files(folder: str) -> dict[str, str | None]:
    return {f"{_KGDATASETS}/{folder}/{split}.txt": None for split in SPLITS}


BENCHMARKS = {
    "wn18rr": Benchmark(
        {
            f"{_CONVE}/WN18RR.tar.gz": (
                "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"
            )
        },
        (
            "35e81af3ae233327c52a87f23b30ad3c",
            "74a2ee9eca9a8d31f1a7d4d95b5e0887",
            "2b45ba1ba436b9d4ff27f1d3511224c9",
        ),
    ),
    "fb15k-237": Benchmark(
        {
            f"{_CONVE}/FB15k-237.tar.gz": (
                "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"
            )
        },
        (
            "c05b87b9ac00f41901e016a2092d7837",
            "6a94efd530e5f43fcf84f50bc6d37b69",
            "f5bdf63db39f455dec0ed259bb6f8628",
        ),
    ),
    "wn18": Benchmark(
        {
            f"{_COMPLEX}/datasets/wn18.zip": (
                "28bcdbbdec0dcc9231dd1119c8e33dbd1aca7a78ede4936fb8f9492fd8ccae07"
            )
        },
        (
            "7d68324d293837ac165c3441a6c8b0eb",
            "f4f66fec0ca83b5ebe7ad7003404e61d",
            "b035247a8916c7ec3443fa949e1ff02c",
        ),
    ),
    "fb15k": Benchmark(
        {"https://everest.hds.utc.fr/lib/exe/fetch.php?media=en:fb15k.tgz": None},
        (
            "5a87195e68d7797af00e137a7f6929f2",
            "275835062bb86a86477a3c402d20b814",
            "71098693b0efcfb8ac6cd61cf3a3b505",
        ),
    ),
    "wn11": Benchmark(
        {"https://ndownloader.figshare.com/files/66192215": None},
        (
            "2429c672c89e33ad4fa8e1a3ade416e4",
            "87bf86e225e79294a2524089614b96aa",
            "24113b464f8042c339e3e6833c1cebdf",
        ),
    ),
    "fb13": Benchmark(
        {"https://ndownloader.figshare.com/files/66192218": None},
        (
            "9099ebcd85ab3ce723cfaaf34f74dceb",
            "c4ef7b244baa436a97c2a5e57d4ba7ed",
            "f9af2eac7c5a86996c909bdffd295528",
        ),
    ),
    "umls": Benchmark(
        _three_files("UMLS"),
        (
            "0beae7304448af74fae9c2f5e510c45d",
            "288e273e6e0b51e07f4beacf096fe953",
            "e179c95c129ee4f188846322b57d4298",
        ),
    ),
    "kinships": Benchmark(
        _three_files("Kinship"),
        (
            "2f0fb8c9de86553b17cf8655c0b11e67",
            "1a29862bd3b80e7ae758a022991ac477",
            "4130c202a819b5e42f8acde1f0fddf6e",
        ),
    ),
    "nations": Benchmark(
        _three_files("Nations"),
        (
            "cb7e0ba8eb48770d27f35e63391dc678",
            "566e5e18cbb41257787520c19ee8e50b",
            "427040c5c5d4f5e9f51a314339609d6a",
        ),
    ),
    "countries-s1": Benchmark(
        _three_files("Countries/Countries_S1"),
        (
            "b7d384aaf7680e7716a8b222b6e0477c",
            "551159f63bfdf6ef5d5881b5326276cf",
            "0b06cc59ee7ed05f00397c81df697eff",
        ),
    ),
}


def benchmark_name(text: str) -> str | None:
    """The benchmark that `text` names, in any case and with or without its hyphen."""
    plain = re.sub("[-_]", "", text.lower())
    return next((name for name in BENCHMARKS if name.replace("-", "") == plain), None)


def benchmark_folder(name: str, progress: bool = False) -> Path:
    """The benchmark's folder in the cache, filled first if it lacks a split."""
    import pooch

    folder = Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("dglkepa")).expanduser() / name
    if folder.is_dir() and len(split_files(folder)) == len(SPLITS):
        return folder
    benchmark = BENCHMARKS[name]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            for file in _download(benchmark, Path(scratch), progress):
                file.replace(folder / file.name)
    except (OSError, ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        cause = "it did not match its checksum" if type(error) is ValueError else error
        if isinstance(error, OSError) and hasattr(error, "request"):
            cause = f"the download failed with {type(error).__name__}"
        raise InputError(
            f"Could not get {name}: {cause}. Fetch it from {' and '.join(benchmark.downloads)} "
            f"and put its files in {folder}, as train.txt, valid.txt and test.txt. "
            f"Set {CACHE_VARIABLE} to use another folder."
        ) from None
    return folder


def _download(benchmark: Benchmark, scratch: Path, progress: bool) -> list[Path]:
    """The three splits' files in `scratch`. As pooch does, raises ValueError on a bad checksum."""
    import pooch

    files = dict(zip(benchmark.md5s, (scratch / f"{split}.txt" for split in SPLITS), strict=True))
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        for url, sha256 in benchmark.downloads.items():
            fetched = Path(pooch.retrieve(url, sha256, "download", scratch, progressbar=progress))
            for content in _contents(fetched):
                if file := files.get(hashlib.md5(content, usedforsecurity=False).hexdigest()):
                    file.write_bytes(content)
            fetched.unlink()
    finally:
        logger.setLevel(level)
    if not all(file.exists() for file in files.values()):
        raise ValueError
    return list(files.values())


def _contents(path: Path) -> Iterator[bytes]:
    """An archive's files, or else the file itself. No name in an archive is used as a path."""
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield file.read()
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())
    else:
        yield path.read_bytes()
