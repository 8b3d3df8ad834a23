"""The files that say what a dataset's masks mean: dataset.yaml and CVAT's labelmap.txt."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from confseg_ros.errors import ConfsegError

FORMAT = 1
MAX_BYTES = 1 << 20
# From the most trusted to the least.
ORIGINS = ("checked", "model-labelled", "generated")
_KEYS = ("format", "labels", "classes", "mapping", "note")
_LABELMAP_LINE = re.compile(r"(.+?):\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(:.*)?")


@dataclass(frozen=True)
class Description:
    """A dataset.yaml.

    Attributes:
        labels: Where the labels came from, one of `ORIGINS`.
        classes: The label names by id.
        scheme: The name of a built-in mapping.
        table: The class for each id, "#rrggbb" colour or label name.
    """

    labels: str = ORIGINS[0]
    classes: tuple[str, ...] = ()
    scheme: str | None = None
    table: dict[str, str] = field(default_factory=dict)


class _TextLoader(yaml.BaseLoader):
    """Leaves values as text, so that a class named `no` and an id typed `010` stay as meant."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:  # noqa: FBT001, FBT002
        content = super().construct_mapping(node, deep)
        for key, count in Counter(key.value for key, _ in node.value).items():
            if count > 1:
                raise yaml.YAMLError(f"`{key}` is given twice")
        return content


def read_description(path: Path, *, labels: str = ORIGINS[0]) -> Description:
    """Read a dataset.yaml, or a mapping file of that form. `labels` holds unless it says."""
    try:
        content = yaml.load(_read_text(path), _TextLoader)  # noqa: S506
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfsegError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise ConfsegError(f"{path} must hold `key: value` lines, with keys {', '.join(_KEYS)}")
    if content.get("format", str(FORMAT)) != str(FORMAT):
        raise ConfsegError(f"{path} is not in format {FORMAT}; upgrade confseg_ros to read it")
    if unknown := [key for key in content if key not in _KEYS]:
        raise ConfsegError(f"{path}: unknown key {unknown[0]!r}; the keys are {', '.join(_KEYS)}")
    labels, mapping = content.get("labels", labels), content.get("mapping", {})
    if labels not in ORIGINS:
        raise ConfsegError(f"{path}: `labels` must be one of {', '.join(ORIGINS)}")
    classes = tuple(_words(content.get("classes", []), f"{path}: `classes`"))
    if isinstance(mapping, str):
        return Description(labels, classes, scheme=mapping.lower())
    return Description(labels, classes, table=_table(mapping, path))


def read_labelmap(path: Path) -> dict[str, str]:
    """Read CVAT's labelmap.txt into label names by "#rrggbb" colour, in the file's order."""
    names: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, _read_text(path).splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        match = _LABELMAP_LINE.fullmatch(line)
        if not match or max(rgb := [int(part) for part in match.group(2, 3, 4)]) > 255:
            raise ConfsegError(
                f"{path}, line {number}: expected `name:R,G,B::`, found {line[:80]!r}"
            )
        colour, name = f"#{bytes(rgb).hex()}", match[1].strip()
        if names.setdefault(colour, name) != name:
            raise ConfsegError(
                f"{path}, line {number}: {name!r} has the colour of {names[colour]!r}"
            )
    if not names:
        raise ConfsegError(f"{path} names no label; expected lines of `name:R,G,B::`")
    return names


def label_key(text: str) -> str:
    """One spelling for an id, a colour or a name: `07` is `7`, `Traffic Light` `traffic_light`."""
    text = re.sub(r"[\s_-]+", "_", text.strip().casefold())
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def _table(mapping: Any, path: Path) -> dict[str, str]:  # noqa: ANN401
    if not isinstance(mapping, dict):
        raise ConfsegError(f"{path}: `mapping` must be a name, or lines such as `path: [3, 4]`")
    table: dict[str, str] = {}
    for name, members in mapping.items():
        for member in _words(members, f"{path}: `mapping.{name}`"):
            if table.setdefault(label_key(member), name) != name:
                raise ConfsegError(
                    f"{path}: {member} is both {table[label_key(member)]} and {name}"
                )
    return table


def _words(value: object, where: str) -> list[str]:
    words = [word.strip() for word in value.split(",")] if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) and word for word in words):
        raise ConfsegError(
            f'{where} must be a list, with any colours in quotes: [3, car, "#804080"]'
        )
    return words


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise ConfsegError(
            f"{path} is past the limit of {MAX_BYTES:,} bytes; is it the right file?"
        )
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ConfsegError(f"{path} is not UTF-8 text; save it as UTF-8") from error
