"""Where DBP15K's and OpenEA's folders keep their graphs and links."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from dglkepa.data.io.folders import alignment_layout, find_file
from dglkepa.errors import InputError


@dataclass(frozen=True)
class PairSources:
    graphs: tuple[Any, Any]
    names: tuple[Path | None, Path | None] = (None, None)
    """Files of display names."""
    texts: tuple[dict[str, Path], dict[str, Path]] = ({}, {})
    """Further files on each graph, by the stem that such a file has in a single graph's folder."""
    seeds: Any = None
    valid: Any = None
    test: Any = None
    unsplit: Path | None = None
    """All links in one file, to be split where there are no seeds."""
    fold: int | None = None
    """The fold that the links are from, where the folder has folds."""

    def overridden(self, seeds: Any, valid: Any, test: Any) -> Self:
        """With the links that the user named. A folder's validation links go with its seeds."""
        if seeds is False:
            unseeded = replace(self, seeds=None, valid=None, unsplit=None)
            return replace(unseeded, test=self.test or self.unsplit).overridden(None, valid, test)
        own = self if seeds is None else replace(self, seeds=seeds, valid=None)
        return replace(
            own,
            valid=own.valid if valid is None else valid,
            test=own.test if test is None else test,
        )


def folder_sources(folder: Path, fold: int) -> PairSources:
    layout = alignment_layout(folder)
    if layout is None:
        raise InputError(
            f"{folder} has neither triples_1 and triples_2, as DBP15K does, nor rel_triples_1 and "
            "rel_triples_2, as OpenEA does. Give the two graphs' files."
        )
    return _dbp15k(folder) if layout == "DBP15K" else _openea(folder, fold)


def _both(folder: Path, stem: str) -> tuple[Path | None, Path | None]:
    return find_file(folder, f"{stem}_1"), find_file(folder, f"{stem}_2")


def _texts(folder: Path, **stems: str) -> tuple[dict[str, Path], dict[str, Path]]:
    first, second = (
        {kind: path for kind, stem in stems.items() if (path := _both(folder, stem)[side])}
        for side in (0, 1)
    )
    return first, second


def _dbp15k(folder: Path) -> PairSources:
    texts = _texts(folder, entity2name="ent_names", relation2name="rel_ids")
    sources = PairSources(_both(folder, "triples"), _both(folder, "ent_ids"), texts)
    if seeds := find_file(folder, "sup_ent_ids", "sup_pairs", "seeds"):
        test = find_file(folder, "ref_ent_ids", "ref_pairs", "test")
        return replace(sources, seeds=seeds, valid=find_file(folder, "valid"), test=test)
    every = find_file(folder, "ill_ent_ids") or find_file(folder, "ref_ent_ids")
    return replace(sources, unsplit=every)


def _openea(folder: Path, fold: int) -> PairSources:
    sources = PairSources(
        _both(folder, "rel_triples"), texts=_texts(folder, literals="attr_triples")
    )
    folds = folder / "721_5fold"
    if folds.is_dir() and not (folds / str(fold)).is_dir():
        present = ", ".join(sorted(path.name for path in folds.iterdir()))
        raise InputError(f"{folds} has no fold {fold}. Choose one with --fold: {present}.")
    home = folder
    if folds.is_dir():
        home, sources = folds / str(fold), replace(sources, fold=fold)
    seeds, valid, test = (find_file(home, f"{part}_links") for part in ("train", "valid", "test"))
    return replace(
        sources, seeds=seeds, valid=valid, test=test, unsplit=find_file(folder, "ent_links")
    )
