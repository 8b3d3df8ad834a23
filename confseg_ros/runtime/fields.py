"""Typed values out of dotted parameters, with messages that name the key at fault."""

import difflib
import math
from array import array
from collections.abc import Mapping
from typing import TypeVar, cast

from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.parameter_file import Value

_Kind = TypeVar("_Kind", bool, int, float, str, tuple[str, ...])
_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a finite number such as 0.5, with no quotes",
    str: "text in quotes",
    tuple: "a list of texts in quotes",
}


class Fields:
    """Parameters that are taken one by one, so that whatever is left over is a mistake."""

    def __init__(self, parameters: Mapping[str, object], source: str) -> None:
        self.source = source
        self._left = {
            name: tuple(value) if isinstance(value, list | array) else value
            for name, value in parameters.items()
        }
        self._asked: list[str] = []
        self._missing: list[str] = []

    def has(self, block: str) -> bool:
        """Say whether anything is left under this block."""
        return any(name.startswith(f"{block}.") for name in self._left)

    def optional(self, name: str, default: _Kind) -> _Kind:
        """Take a value of the default's type. A whole number serves as a float."""
        self._asked.append(name)
        value, kind = self._left.pop(name, default), type(default)
        if kind is float and type(value) is int:
            value = float(value)
        if (
            type(value) is not kind
            or (isinstance(value, float) and not math.isfinite(value))
            or (isinstance(value, tuple) and not all(isinstance(item, str) for item in value))
        ):
            raise ConfsegError(f"{self.source}: `{name}` is {value!r:.60}. Write {_WORDS[kind]}.")
        return value

    def required(self, name: str, example: _Kind) -> _Kind:
        """Take a value of the example's type. If there is none, `finish` will refuse."""
        if name not in self._left:
            self._missing.append(name)
        return self.optional(name, example)

    def block(self, block: str) -> tuple[tuple[str, Value], ...]:
        """Take all that is under a block, by sorted relative name."""
        prefix = f"{block}."
        names = sorted(name for name in self._left if name.startswith(prefix))
        return tuple((n.removeprefix(prefix), cast("Value", self._left.pop(n))) for n in names)

    def finish(self, blocks: tuple[str, ...]) -> None:
        """Refuse unknown names in these blocks or in misspellings of them, then missing names."""
        for name in self._left:
            if difflib.get_close_matches(name.split(".")[0].lower(), blocks, cutoff=0.85):
                meant = difflib.get_close_matches(name, self._missing or self._asked, n=1)
                advice = f"Did you mean `{meant[0]}`?" if meant else "Remove it."
                raise ConfsegError(f"{self.source}: `{name}` is not a known key. {advice}")
        if self._missing:
            listed = ", ".join(f"`{name}`" for name in self._missing[:6])
            more = " and more" if self._missing[6:] else ""
            raise ConfsegError(
                f"{self.source} lacks {listed}{more}. Add what is missing, or write the file "
                "with `confseg calibrate`."
            )
