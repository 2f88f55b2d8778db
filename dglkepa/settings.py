"""The base of all validated settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from dglkepa.errors import InputError


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key or a bad value with one plain message."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            reason = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                reason = f"there is none of that name. Known: {', '.join(type(self).model_fields)}"
            raise InputError(f"Bad setting {name!r}: {reason}." if name else reason) from None
