"""The paper's Tables 1 to 4 in Markdown: `python -m benchmarks.tables REPORT...`.

Each REPORT is a folder that `confseg evaluate` wrote for one model, and gives the model its name.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from confseg_ros.evaluation.figures import Figures
from confseg_ros.evaluation.page import JSON

Row = dict[str, object]
SCORES = ("total", "aleatoric", "epistemic")
QUALITY = ("accuracy", "IoU", "precision", "recall", "F1", "AP")


def overall(reports: dict[str, Figures]) -> Iterator[Row]:
    """Table 1."""
    for model, report in reports.items():
        yield {
            "model": model,
            "pixel accuracy": report["pixel_accuracy"],
            "ECE": report["ece"],
            "AURC": report["aurc"],
            **{
                f"{score}, {side}": mean
                for score in SCORES
                for side, mean in report["uncertainty"][score].items()
            },
        }


def by_class(reports: dict[str, Figures]) -> Iterator[Row]:
    """Table 2."""
    for model, report in reports.items():
        for name, figures in report["classes"].items():
            quality = {title: figures[title.lower()] for title in QUALITY}
            yield {"model": model, "class": name, **quality, "FW-IoU": report["fw_iou"]}


def by_ride(reports: dict[str, Figures]) -> Iterator[Row]:
    """IoU over all frames, and on each ride."""
    for model, report in reports.items():
        pooled = {**report, "iou": {name: row["iou"] for name, row in report["classes"].items()}}
        for name, ride in {"all": pooled, **report["rides"]}.items():
            yield {"model": model, "ride": name, "mean IoU": ride["mean_iou"], **ride["iou"]}


def by_alpha(reports: dict[str, Figures], name: str) -> Iterator[Row]:
    """Tables 3 and 4, for one class."""
    for model, report in reports.items():
        for target in report["alpha_sweep"]:
            figures = target["classes"][name]
            cells = {key.replace("_", " "): value for key, value in figures.items()}
            yield {"model": model, "target": f"{target['alpha']:.2f}", **cells}


def show(title: str, rows: Iterator[Row]) -> None:
    """Print a table under a heading."""
    table = list(rows)
    lines = [list(table[0]), ["---"] * len(table[0]), *(row.values() for row in table)]
    print(f"### {title}\n")
    print(*(f"| {' | '.join(map(cell, line))} |\n" for line in lines), sep="")


def cell(value: object) -> str:
    """Give four decimals, as the paper does."""
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value or "-")


if __name__ == "__main__":
    found = {path.name: json.loads((path / JSON).read_text()) for path in map(Path, sys.argv[1:])}
    show("IoU by ride", by_ride(found))
    show("Table 1", overall(found))
    show("Table 2", by_class(found))
    for each in next(iter(found.values()))["classes"]:
        show(each, by_alpha(found, each))
