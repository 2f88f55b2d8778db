"""The base of all validated settings."""

from collections.abc import Iterable
from types import NoneType
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from dglkepa.errors import InputError


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key or a bad value with one plain message.

    The text "none" stands for None, where that is allowed.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def __init__(self, **values: Any) -> None:
        for name, field in type(self).model_fields.items():
            if str(values.get(name)) == "none" and NoneType in get_args(field.annotation):
                values[name] = None
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            reason = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                reason = f"there is none of that name. Known: {', '.join(type(self).model_fields)}"
            raise InputError(f"Bad setting {name!r}: {reason}." if name else reason) from None


def assignments(texts: Iterable[str]) -> dict[str, str]:
    """Settings from texts of the form NAME=VALUE."""
    settings = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"A setting is NAME=VALUE, such as rate=0.05. It got {text!r}.")
        settings[name.strip().replace("-", "_")] = value.strip()
    return settings
