"""What each file of a folder or a list is for, as far as its name says."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from dglkepa.data.io.compression import files_in, folders_in
from dglkepa.data.io.folders import (
    alignment_layout,
    is_data,
    name_of,
    split_files,
    without_copies,
    words_of,
)
from dglkepa.data.io.numbered import layout_of
from dglkepa.data.io.spreadsheet import is_workbook, sheets_in
from dglkepa.data.io.texts import TEXT_FILES
from dglkepa.errors import InputError

_NODE_WORDS = {"nodes", "node", "vertices", "vertex", "nodelist"}
_EDGE_WORDS = {"edges", "edge", "edgelist", "relationships", "rels", "triples", "triplets", "facts"}
_PROSE_WORDS = {"readme", "license", "licence", "changelog", "citation", "notice", "sha256sums"}
# In a node table's name, these say what is told of the nodes, and not what type they are.
_TOPICS = {"names", "labels", "descriptions", "attributes", "features", "properties", "entities"}
_PART = re.compile(r"(?i)[-_. ](part[-_ ]?\d+|headers?)$")


@dataclass
class Contents:
    root: Path | None = None
    """The folder, zip or workbook. In a list, which has none, every file was asked for."""
    splits: dict[str, Path] = field(default_factory=dict)
    edges: list[Path] = field(default_factory=list)
    nodes: list[Path] = field(default_factory=list)
    texts: list[Path] = field(default_factory=list)
    unsorted: list[Path] = field(default_factory=list)
    """Tables whose headers must say what they are."""
    headers: dict[str, Path] = field(default_factory=dict)
    """Neo4j's files of a header alone, by the `subject` of the files that they head."""
    unread: list[Path] = field(default_factory=list)


def subject(path: Path) -> str:
    """What a file is named after: `cites-part001.csv` gives "cites"."""
    return _PART.sub("", name_of(path).stem)


def type_in_name(path: Path) -> str:
    """`Person.csv` and `Person_nodes.csv` give "Person"."""
    words = re.findall(r"[^\W_]+", subject(path))
    kept = [word for word in words if word.lower() not in _NODE_WORDS and not word.isdecimal()]
    return "" if _TOPICS & {word.lower() for word in kept} else "_".join(kept)


def of_list(paths: list[Path]) -> Contents:
    files = _with_sheets(list(dict.fromkeys(paths)))
    stems = [name_of(path).stem.lower() for path in files]
    contents = Contents(splits=split_files(files) if stems.count("train") == 1 else {})
    _sort(contents, [path for path in files if path not in contents.splits.values()])
    return contents


def of_folder(root: Path) -> Contents:
    files, skipped = _listing(root)
    contents = Contents(root, split_files(files), unread=skipped)
    if "train" not in contents.splits and files:
        if not is_workbook(root) and (layout := alignment_layout(files[0].parent)):
            raise InputError(
                f"{root} holds two graphs in {layout}'s layout, for matching entities. "
                "Use `dglkepa align` on it, or give one of its files of triples."
            )
        if contents.splits and len(files) > 1:
            raise no_graph(root)
        contents.splits = {}
    taken: list[Path | None] = [*contents.splits.values()]
    if (train := contents.splits.get("train")) and (numbered := layout_of(train)):
        taken += numbered.maps(train.parent)
    _sort(contents, [path for path in files if path not in taken])
    if contents.splits:
        # Beside splits, any other table may hold test facts or predictions.
        nodes = [path for path in contents.unsorted if subject(path).lower() == "entities"]
        contents.unread += [*contents.edges, *(set(contents.unsorted) - set(nodes))]
        contents.edges, contents.unsorted = [], nodes
    elif contents.edges:
        prose = [path for path in contents.unsorted if name_of(path).suffix in ("", ".txt")]
        contents.unread += prose
        contents.unsorted = [path for path in contents.unsorted if path not in prose]
    return contents


def no_graph(root: Path | None) -> InputError:
    if root is None:
        return InputError("None of the files is a table of edges.")
    return InputError(
        f"{root} has no train file, such as train.txt, and no table of edges, such as edges.csv. "
        "Name the files that hold the graph."
    )


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """The data files, with those of subfolders such as `nodes`, and all that is passed over."""
    if is_workbook(folder):
        return sheets_in(folder), []
    files, folders = without_copies(files_in(folder)), folders_in(folder)
    for inner in [each for each in folders if each.name.lower() in _NODE_WORDS | _EDGE_WORDS]:
        folders.remove(inner)
        files += without_copies(files_in(inner))
        folders += folders_in(inner)
    data = [path for path in files if is_data(path) and not _words(path) & _PROSE_WORDS]
    if len(files) == 1 and not folders:  # a zip of one file, whatever its name
        data = files
    others = [path for path in files if path not in data]
    if not data and len(folders) == 1:
        data, skipped = _listing(folders[0])
        return data, others + skipped
    return _with_sheets(data), others + folders


def _with_sheets(files: list[Path]) -> list[Path]:
    """A workbook of several sheets is as many files."""
    sheets = {path: sheets_in(path) for path in files if is_workbook(path)}
    return [each for f in files for each in (sheets[f] if len(sheets.get(f, ())) > 1 else [f])]


def _words(path: Path) -> set[str]:
    return {word.lower() for word in words_of(path)}


def _sort(contents: Contents, files: list[Path]) -> None:
    subjects = [subject(path) for path in files]
    for path in files:
        words = _words(path)
        if not words & (_NODE_WORDS | _EDGE_WORDS) and path.parent != contents.root:
            words.add(path.parent.name.lower() if contents.root else "")
        if words & {"header", "headers"} and subjects.count(subject(path)) > 1:
            contents.headers[subject(path)] = path
        elif name_of(path).stem.lower() in TEXT_FILES:
            contents.texts.append(path)
        elif words & _EDGE_WORDS and not words & _NODE_WORDS:
            contents.edges.append(path)
        elif words & _NODE_WORDS and not words & _EDGE_WORDS:
            contents.nodes.append(path)
        else:
            contents.unsorted.append(path)
