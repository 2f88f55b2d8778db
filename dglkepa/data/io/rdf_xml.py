"""RDF/XML as pyoxigraph takes it: well-formed, in UTF-8, with its entities in double quotes."""

import re
from pathlib import Path
from typing import Any
from xml.parsers import expat

from dglkepa.data.io.compression import open_bytes
from dglkepa.data.io.delimited import read_text
from dglkepa.data.io.rdf_statements import RDF
from dglkepa.data.limits import MAX_NAME_BYTES
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

_DECLARATION = re.compile(rb"""\A\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.-]+)[^>]*>""")


def is_xml(head: bytes) -> bool:
    """Whether a file starts with a tag, and not with one of Turtle's <IRIs>."""
    ascii_only = re.sub(rb"[\0\xfe\xff]", b"", head)  # so that UTF-16 matches too
    return bool(re.match(rb"\s*<([?!]|[\w:.-]+\s)", ascii_only))


def read_xml(path: Path, encoding: str, prefixes: dict[str, str]) -> bytes:
    """The file's text. Fills in the `prefixes` that it declares."""
    with open_bytes(path) as file:
        declared = _DECLARATION.match(file.read(1024))
    if declared and encoding == ReadOptions.encoding and b"utf" not in declared[1].lower():
        encoding = declared[1].decode()
    text = _DECLARATION.sub(lambda match: b"\n" * match[0].count(b"\n"), read_text(path, encoding))
    text = re.sub(rb"""(<!ENTITY\s+\S+\s+)'([^'"]*)'""", rb'\1"\2"', text)
    _check(text, path, prefixes)
    if RDF not in prefixes.values():
        raise InputError(f"{path} is XML, but not RDF/XML: it does not declare RDF's namespace.")
    return text


def _check(text: bytes, path: Path, prefixes: dict[str, str]) -> None:
    """pyoxigraph accepts a file that was cut short, and expands entities without a limit."""
    sizes: dict[str, int] = {}

    def measure(name: str, _: bool, value: str | None, *rest: Any) -> None:
        parts = re.findall(r"&([^;]+);", value or "")
        sizes[name] = len(value or "") + sum(sizes.get(part, 0) for part in parts)
        if sizes[name] > MAX_NAME_BYTES:
            raise InputError(
                f"{path} has an XML entity over the limit of {MAX_NAME_BYTES // 1024} kB."
            )

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.EntityDeclHandler = measure
    parser.StartNamespaceDeclHandler = lambda name, iri: prefixes.setdefault(name or "", iri or "")
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(f"{path} is not valid XML, or was cut short: {error}.") from None
