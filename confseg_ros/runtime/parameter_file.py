"""ROS parameter files without ROS: the dotted names and the values that rcl gives a node."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from confseg_ros.errors import ConfsegError

Scalar: TypeAlias = bool | int | float | str
Value: TypeAlias = Scalar | tuple[Scalar, ...]

MAX_FILE_BYTES = 2**21
_MAX_DEPTH = 32
_SECTION = "ros__parameters"

# rcl types a bare word by C's strtoll and strtod, not by YAML's rules: `1e-3` is a number to it.
_TRUE = re.compile("[yY]|[yY]es|YES|[tT]rue|TRUE|[oO]n|ON")
_FALSE = re.compile("[nN]|[nN]o|NO|[fF]alse|FALSE|[oO]ff|OFF")
_INTEGERS = {8: "0[0-7]{0,20}", 10: "[1-9][0-9]{0,17}", 16: "0[xX][0-9a-fA-F]{1,15}"}
_DECIMAL = re.compile(r"(?i)[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf(inity)?|nan)")
_YAML_FLOAT = re.compile(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


def read_parameters(path: Path, node: str = "/confseg") -> dict[str, Value]:
    """Return what a parameter file sets on the node of this full name.

    Raises:
        ConfsegError: ROS would refuse the file or ignore all of it, or it sets a name twice.
    """
    if not path.is_file():
        raise ConfsegError(f"There is no parameter file at {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ConfsegError(f"{path} is larger than the 2 MiB that a parameter file may hold.")
    sections: dict[str, dict[str, Value]] = {}
    try:
        for keys, value, line in _entries(path.read_bytes()):
            if _SECTION not in keys[1:-1]:
                raise _fault(
                    f"`{'.'.join(keys)}` is not under `/**:` and then `{_SECTION}:`, with two "
                    "underscores",
                    line,
                )
            split = keys.index(_SECTION, 1)
            section = sections.setdefault("/" + "/".join(k.strip("/") for k in keys[:split]), {})
            name = ".".join(keys[split + 1 :])
            if name in section:
                raise _fault(f"`{name}` is set a second time; keep one of the two", line)
            section[name] = value
    except yaml.MarkedYAMLError as error:
        raise ConfsegError(_explain(path, error)) from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise ConfsegError(f"{path} is not YAML text. Save it as UTF-8.") from error

    matching = [section for pattern, section in sections.items() if _names(pattern, node)]
    if sections and not matching:
        raise ConfsegError(
            f"{path} is addressed to {', '.join(sections)}, so the node {node} would ignore it. "
            "Make its top key `/**`."
        )
    return {name: value for section in matching for name, value in section.items()}


def format_parameters(parameters: Mapping[str, Value]) -> str:
    """Write a parameter file for any node, from which rcl reads exactly these values."""
    tree: dict[str, Any] = {}
    for name, value in parameters.items():
        *parents, last = name.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[last] = value
    return "\n".join(["/**:", *_lines({_SECTION: tree}, "  "), ""])


def _lines(tree: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in tree.items():
        head = f"{indent}{key if re.fullmatch('[A-Za-z0-9_]+', key) else _text(key)}:"
        if isinstance(value, dict):
            yield head
            yield from _lines(value, indent + "  ")
        else:
            yield f"{head} {_text(value)}"


def _text(value: Value) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, str):  # Always quoted: rcl would read a hash such as 12e89 as a number.
        return yaml.dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
    return json.dumps(value)


def _names(pattern: str, node: str) -> bool:
    """Say whether a top key, in which `*` is one name and `**` any number, selects the node."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = re.sub(r"(/\*\*)+", "/**", pattern).split("/")[1:]
    return bool(re.fullmatch("".join(wildcards.get(p, re.escape("/" + p)) for p in parts), node))


def _entries(data: bytes) -> Iterator[tuple[tuple[str, ...], Value, int]]:
    """Yield every value with the keys that lead to it and its line."""
    events = yaml.parse(data, Loader=yaml.CBaseLoader)  # libyaml, as in rcl.
    for event in events:
        if isinstance(event, yaml.MappingStartEvent):
            yield from _mapping(events, ())
        elif isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
            raise _fault("a parameter file starts with `/**:`", _line(event))


def _mapping(
    events: Iterator[yaml.Event], parents: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Value, int]]:
    while not isinstance(key := next(events), yaml.MappingEndEvent):
        if not isinstance(key, yaml.ScalarEvent) or len(parents) > _MAX_DEPTH:
            raise _fault("a name was expected", _line(key))
        keys, event = (*parents, key.value), next(events)
        if isinstance(event, yaml.MappingStartEvent):
            yield from _mapping(events, keys)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                items.append(_scalar(item, key.value))
            if len({type(item) for item in items}) != 1:
                raise _fault(
                    f"ROS needs `{key.value}` to list one or more values of one type, such as "
                    "[0.5, 1.0]",
                    _line(key),
                )
            yield keys, tuple(items), _line(key)
        else:
            yield keys, _scalar(event, key.value), _line(key)


def _scalar(event: yaml.Event, key: str) -> Scalar:
    if not isinstance(event, yaml.ScalarEvent) or not (event.value or event.style):
        raise _fault(
            f"`{key}` needs a value; ROS reads no blank, alias or nested list", _line(event)
        )
    text: str = event.value
    if event.style in {"'", '"'} or event.tag == "tag:yaml.org,2002:str":
        return text
    if _TRUE.fullmatch(text) or _FALSE.fullmatch(text):
        return bool(_TRUE.fullmatch(text))
    for base, pattern in _INTEGERS.items():
        if re.fullmatch(f"[+-]?{pattern}", text):
            return int(text, base)
    if _YAML_FLOAT.fullmatch(text):
        return float(text.replace(".", ""))
    return float(text) if _DECIMAL.fullmatch(text) else text


def _explain(path: Path, error: yaml.MarkedYAMLError) -> str:
    line, problem = error.problem_mark.line if error.problem_mark else 0, error.problem
    lines = path.read_text("utf-8", "replace").split("\n")[: line + 2]
    # Pasting from a web page brings these, and the parser often stumbles on a neighbouring line.
    if pasted := [n for n, text in enumerate(lines) if "\xa0" in text.partition("#")[0]]:
        line, problem = pasted[0], "it holds a no-break space; type a plain one"
    # The line's repr shows a tab or a no-break space, which an editor hides.
    return f"{path}, line {line + 1}: {problem}. It reads {''.join(lines[line : line + 1])!r:.80}."


def _line(event: yaml.Event) -> int:
    return event.start_mark.line if event.start_mark else 0


def _fault(problem: str, line: int) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=yaml.Mark("", 0, line, 0, None, 0))
