"""The report's charts, from the figures in report.json."""

from confseg_ros.evaluation.charts import STRIP, Axis, Chart, Series, chart
from confseg_ros.evaluation.figures import Figures
from confseg_ros.io.drawing import PALETTE

_INK, _GREY, _RIGHT, _WRONG = "#1c2430", "#8a94a3", "#0072b2", "#c62842"
_REJECTED, _PALE_REJECTED = "#b07d00", "#e6cf8a"
_SHARE = Axis("share", percent=True)
_MARKED_RIDES = 40


def class_colours(report: Figures) -> dict[str, str]:
    """Each class's colour, as in the overlays."""
    return {name: f"#{bytes(PALETTE[index]).hex()}" for index, name in enumerate(report["classes"])}


def timeline_charts(report: Figures) -> list[Chart]:
    """Risk or latency, rejection and uncertainty along the footage, each on a scale of its own."""
    timeline = report["timeline"]
    frames = Axis("frame", top=max(report["frames"] - 1, 5))
    starts = [(ride["first_frame"], 0) for ride in report["rides"].values()][1:]
    rides = Series("", _GREY, starts if len(starts) < _MARKED_RIDES else [], "rule")

    def along(key: str, name: str, colour: str, style: str = "line") -> Series:
        pairs = zip(timeline["frame"], timeline[key], strict=True)
        points = [(frame, value) for frame, value in pairs if value is not None]
        return Series(name, colour, points, style if len(points) > 1 else "dots")

    def strip(title: str, caption: str, *series: Series, y: Axis = _SHARE) -> Chart:
        return chart(title, caption, frames, y, [rides, *series], size=STRIP)

    rejected = [along("rejected", "", _REJECTED)]
    if timeline["frames_per_point"] > 1:
        rejected = [
            along("most_rejected", "worst frame", _PALE_REJECTED),
            along("rejected", "mean", _REJECTED),
        ]
    charts = [
        strip("Rejected pixels", "", *rejected),
        strip(
            "Uncertainty",
            "Mean total entropy, as a share of its maximum.",
            along("uncertainty", "", _RIGHT),
        ),
    ]
    if "risk" in timeline:
        errors = along("risk", "", _WRONG, "dots")
        return [strip("Wrong among the accepted pixels", "", errors), *charts]
    caption = "From a decoded frame to its masks, on the machine that made this report."
    slowest = along("slowest_ms", "", _INK)
    return [*charts, strip("Latency", caption, slowest, y=Axis("milliseconds"))]


def labelled_charts(report: Figures) -> dict[str, Chart]:
    """Risk against coverage, reliability, and the paper's Figures 3 to 6."""
    return {
        "risk_coverage": _risk_coverage(report),
        "reliability": _reliability(report),
        "figure3": _thresholds(report, "aleatoric", 3),
        "figure4": _thresholds(report, "epistemic", 4),
        "figure5": _distribution(report, "aleatoric", 5),
        "figure6": _distribution(report, "epistemic", 6),
    }


def _risk_coverage(report: Figures) -> Chart:
    series = []
    for name, colour in class_colours(report).items():
        figures = report["classes"][name]
        in_force = [(figures["coverage"], figures["risk"])] if figures["coverage"] else []
        series += [
            Series(name, colour, report["risk_coverage"][name]),
            Series("", colour, in_force, "mark"),
        ]
    return chart(
        "Risk against coverage",
        "Each curve loosens one class's thresholds. Rings mark the thresholds in force.",
        Axis("coverage", percent=True, top=1),
        Axis("risk", percent=True),
        series,
    )


def _reliability(report: Figures) -> Chart:
    bins = report["reliability"]
    points = list(zip(bins["confidence"], bins["accuracy"], strict=True))
    return chart(
        "Reliability",
        "Above the diagonal the model is more often right than it claims; below it, less often.",
        Axis("confidence", percent=True, top=1),
        Axis("accuracy", percent=True, top=1),
        [
            Series("ideal", _GREY, [(0, 0), (1, 1)], "dashed"),
            Series("measured", _INK, points, "line dots"),
        ],
    )


def _thresholds(report: Figures, score: str, number: int) -> Chart:
    def points(name: str) -> list[tuple[float, float]]:
        rows = report["alpha_sweep"]
        pairs = ((row["alpha"], row["classes"][name][f"{score}_threshold"]) for row in rows)
        return [pair for pair in pairs if pair[1] >= 0]

    return chart(
        f"{score.capitalize()} thresholds",
        f"The paper's Figure {number}. A class has no point where no threshold meets the target.",
        Axis("target error level", percent=True, top=0.1),
        Axis("threshold, nats"),
        [
            Series(name, colour, points(name), "line dots")
            for name, colour in class_colours(report).items()
        ],
    )


def _distribution(report: Figures, score: str, number: int) -> Chart:
    histogram = report["distributions"][score]

    def outline(side: str) -> list[tuple[float, float]]:
        total, width = sum(histogram[side]), histogram["bin_width"]
        return [
            (width * edge, pixels / total)
            for index, pixels in enumerate(histogram[side] if total else ())
            for edge in (index, index + 1)
        ]

    return chart(
        f"{score.capitalize()} score of right and wrong pixels",
        f"The paper's Figure {number}, each group scaled to its own size. The less they overlap, "
        "the better a threshold works.",
        Axis(f"{score} score, nats"),
        Axis("share of the group", percent=True),
        [
            Series("right", _RIGHT, outline("right"), "area"),
            Series("wrong", _WRONG, outline("wrong"), "area"),
        ],
    )
