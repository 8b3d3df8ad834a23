"""The report for people: one page that needs no other file, and a few lines for the terminal."""

import json
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from confseg_ros.arrays import REJECTED
from confseg_ros.evaluation.evaluate import Evaluation
from confseg_ros.evaluation.figures import Figures
from confseg_ros.evaluation.plots import class_colours, labelled_charts, timeline_charts
from confseg_ros.evaluation.verdicts import ABSTAINS, BROKEN, HELD, TOO_LITTLE_DATA, UNBOUNDED
from confseg_ros.io.drawing import PALETTE

HTML, JSON = "report.html", "report.json"


def write_report(folder: Path, evaluation: Evaluation) -> None:
    """Write both files into a staging folder."""
    report = evaluation.report
    environment = Environment(
        loader=PackageLoader("confseg_ros.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Each template is used once, and folding its constants costs more.
    )
    environment.filters.update(percent=percent, fixed=_fixed, counted=counted)
    page = environment.get_template(HTML).render(
        report=report,
        headline=headline(report),
        claims=claims(report),
        colours=class_colours(report),
        rejected_colour=f"#{bytes(PALETTE[REJECTED]).hex()}",
        timelines=timeline_charts(report),
        charts=labelled_charts(report) if report["verdict"] else {},
        pictures=evaluation.pictures,
    )
    (folder / HTML).write_text(page, "utf-8", errors="replace")
    (folder / JSON).write_text(json.dumps(report, indent=1, allow_nan=False) + "\n")


def summarise(report: Figures) -> str:
    """Give the headline, and a line for each claim."""
    overview = (
        f"{counted(report['frames'], 'frame')}, {report['labelled_frames']:,} with labels; "
        f"{percent(report['rejected'])} of the pixels rejected; "
        f"median latency {report['latency_ms']['median']:.1f} ms."
    )
    lines = [f"{headline(report)}.", overview]
    if rows := claims(report):
        lines.append(
            f"Pixel accuracy {percent(report['pixel_accuracy'])}, "
            f"mean IoU {_fixed(report['mean_iou'])}.\n"
        )
        width = max(len(row["name"]) for row in rows)
        columns = f"{{:<{width}}}  {{:>8}}  {{:>7}}  {{:>17}}  {{:>7}}  {{}}"
        lines.append(columns.format("", "coverage", "risk", "interval", "bound", "verdict"))
        for row in rows:
            interval = " to ".join(map(percent, row["interval"] or [None]))
            coverage, rate, bound = (percent(row.get(key)) for key in ("coverage", "rate", "bound"))
            lines.append(
                columns.format(row["name"], coverage, rate, interval, bound, row["verdict"])
            )
        lines.append("")
        if report["intervals"]["over"] != "rides":
            lines.append("With so few rides, the intervals say nothing of other rides.")
    return "\n".join([*lines, *report["cautions"]])


def claims(report: Figures) -> list[Figures]:
    """Each class's risk and then the miss rate, as rows with a `name` and a `rate`."""
    if not report["verdict"]:
        return []
    rows = [
        {**figures, "name": name, "rate": figures["risk"] if figures["coverage"] else None}
        for name, figures in report["classes"].items()
    ]
    if miss := report.get("miss"):
        name = f"{', '.join(miss['obstacles'])} taken for {', '.join(miss['drivable'])}"
        rows.append({**miss, "name": name})
    return rows


def headline(report: Figures) -> str:
    """Say the verdict in one sentence."""
    verdict, rows = report["verdict"], claims(report)
    gravest = [row for row in rows if row["verdict"] == verdict]
    if verdict == TOO_LITTLE_DATA and (
        above := [row for row in gravest if (row["rate"] or 0) > row["bound"]]
    ):
        return f"Above the bound, with too little data to be sure: {_names(above, 'bounds')}"
    if verdict == HELD and (unused := [row for row in rows if row["verdict"] == ABSTAINS]):
        return f"Every bound held, but nothing is accepted as {_names(unused, 'classes')}"
    return {
        None: "No labels, so no verdict on the error bound",
        BROKEN: f"Error bound broken: {_names(gravest, 'bounds')}",
        TOO_LITTLE_DATA: f"Too little data to judge {_names(gravest, 'bounds')}",
        HELD: "Every bound held",
        UNBOUNDED: "No bound to test: calibrate the thresholds, or give --alpha",
        ABSTAINS: "The thresholds accept nothing",
    }[verdict]


def percent(share: float | None) -> str:
    """Show a share with enough decimals to compare it with a bound."""
    if share is None:
        return "-"
    return f"{share:.2%}" if share < 0.1 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    """Give "1 frame" or "1,200 frames"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _names(rows: list[Figures], plural: str) -> str:
    return " and ".join(row["name"] for row in rows) if len(rows) < 3 else f"{len(rows)} {plural}"


def _fixed(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"
