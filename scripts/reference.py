"""Writes docs/reference.md from the public names' signatures and docstrings."""

import inspect
import re
from pathlib import Path

import dglkepa
from dglkepa import nn, sampling
from dglkepa.report import write_report

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
HEADING = "# Reference\n\nWritten from the docstrings by `scripts/reference.py`.\n"
WITH_METHODS = (dglkepa.Run, nn.EdgeModel, nn.Decoder, nn.EdgeModelConv)


def signature(item):
    """Without annotations, which the docstring and the guides put in words."""
    found = inspect.signature(item)
    parameters = [p.replace(annotation=p.empty) for p in found.parameters.values()]
    bare = inspect.Signature([p for p in parameters if p.name != "self"])
    return re.sub(r"<class '(\w+)'>", r"\1", str(bare))


def entry(level, name, item):
    is_called = inspect.isroutine(item) or (inspect.isclass(item) and "__init__" in vars(item))
    call = f"`{name}{signature(item)}`\n\n" if is_called else ""
    return f"{'#' * level} {name}\n{call}{inspect.cleandoc(item.__doc__)}\n"


def public(prefix, module, names):
    for name in sorted(names, key=str.lower):
        item = getattr(module, name)
        if inspect.isfunction(item) or (inspect.isclass(item) and item.__doc__):
            yield entry(2, f"{prefix}.{name}", item)
        for key in vars(item) if any(item is each for each in WITH_METHODS) else ():
            member = getattr(item, key)
            is_member = inspect.isroutine(member) or isinstance(member, property)
            if is_member and not key.startswith("_") and member.__doc__:
                yield entry(3, f"{name}.{key}", member)


def settings(group):
    """A table of the settings that this class defines."""
    rows = [
        f"| `{name}` | {str(field.default).lower()} | {' '.join(field.description.split())} |"
        for name, field in group.model_fields.items()
        if name in group.__annotations__
    ]
    title = "Run" if group is dglkepa.Recipe else group.__name__.removesuffix("Options")
    header = [f"### {title} settings", group.__doc__, "", "| Setting | Default | Meaning |"]
    return "\n".join([*header, "|---|---|---|", *rows, ""])


def page():
    return "\n".join(
        [
            HEADING,
            *public("dglkepa", dglkepa, dglkepa.__all__),
            *public("dglkepa.nn", nn, nn.__all__),
            *public("dglkepa.sampling", sampling, sampling.__all__),
            entry(2, "dglkepa.report.write_report", write_report),
            "## Settings\nThe defaults are those of a bare `Recipe()`. Named ones differ.\n",
            *map(settings, [dglkepa.Recipe, *dglkepa.Recipe.__bases__]),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page())
