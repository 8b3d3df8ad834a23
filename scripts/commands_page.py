"""Print docs/commands.md from the parser: `python -m scripts.commands_page > docs/commands.md`."""

import argparse
import inspect

from confseg_ros.cli.main import COMMANDS, build_parser

LISTED_CHOICES = 6
INTRODUCTION = """# Commands

`confseg COMMAND --help` gives the same text; `scripts/commands_page.py` writes this page from it.
In a ROS workspace, start a command as `ros2 run confseg_ros confseg COMMAND`.

Exit status 0 is success. A mistake gives one message and status 1, or 2 if it is in the options.
An interrupted command leaves earlier files whole. [Inputs](inputs.md) lists the encodings.
"""


def row(action: argparse.Action) -> str:
    """Describe one argument as a row of a table."""
    value = action.metavar or action.dest.upper()
    if isinstance(value, tuple):
        value = " ".join(value)
    elif action.choices and len(action.choices) <= LISTED_CHOICES:
        value = "{" + ",".join(map(str, action.choices)) + "}"
    value = "" if action.nargs == 0 else f"{value}..." if action.nargs in ("+", "*") else value
    required = " (required)" if action.required and action.option_strings else ""
    meaning = ((action.help or "") % vars(action)).replace("|", "\\|")
    return f"| `{' '.join(filter(None, [*action.option_strings, value]))}`{required} | {meaning} |"


def page() -> str:
    """Return the whole page."""
    # argparse has no public way to list a parser's arguments.
    parsers = build_parser(*COMMANDS)._actions[-1].choices  # noqa: SLF001
    sections = [INTRODUCTION]
    for name, parser in parsers.items():
        rows = "\n".join(map(row, parser._actions[1:]))  # noqa: SLF001
        table = f"| argument | meaning |\n| --- | --- |\n{rows}"
        sections.append(f"## confseg {name}\n\n{inspect.cleandoc(parser.description)}\n\n{table}\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(), end="")
