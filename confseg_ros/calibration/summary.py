"""A calibration's result in plain words: the figures, what is promised, and what is not."""

import textwrap
from collections.abc import Iterator

from confseg_ros.calibration.calibrate import Calibration
from confseg_ros.calibration.rides import FEWEST_RIDES
from confseg_ros.calibration.settings import NO_BOUND, RIDE
from confseg_ros.runtime.certificate import CERTIFIED, OWN_FOOTAGE, PAPER
from confseg_ros.runtime.refinement import LOWER_BINS

_WIDTH = 96


def summarise(result: Calibration) -> str:
    """Describe the result for a terminal."""
    remarks = [
        f"{name}{'' if any(decision.levels) else ' abstains: all its pixels are rejected'}. "
        f"{decision.remark}"
        for name, decision in zip(result.thresholds.classes, result.decisions, strict=True)
        if decision.remark
    ]
    sections = [_wrap(" ".join(_basis(result))), _table(result), "\n".join(map(_wrap, remarks))]
    if result.certificate.method == PAPER:
        sections.append(
            _wrap(
                "Nothing is promised: these thresholds are uncertified. The paper's rule holds "
                "only the observed risk to alpha, and on new footage the risk is above alpha about "
                "as often as not."
            )
        )
    elif any(any(decision.levels) for decision in result.decisions):
        sections += [_listed(_promises(result)), _listed(_limits(result))]
    return "\n\n".join(section for section in sections if section)


def _basis(result: Calibration) -> Iterator[str]:
    certificate = result.certificate
    frames, rides = _several(certificate.frames, "frame"), _several(certificate.rides, "ride")
    yield f"Counted {frames} from {rides} on {' and '.join(certificate.runtimes)}."
    if trained_on := len(result.footage.trained_on):
        yield f"Left out {_several(trained_on, 'frame')} that the model was trained on."
    if result.familiar and certificate.unit == RIDE:
        yield f"Left out the rest of {_several(result.familiar, 'ride')} with them."
    if copies := result.footage.copies:
        yield f"Left out {_several(copies, 'copied frame')}: a copy is no new evidence."
    if certificate.method == CERTIFIED:
        yield (
            f"The figures are from the {_several(result.tested, certificate.unit)} that were "
            "tested; the rest tuned the test."
        )
    if result.thresholds.temperature != 1:
        yield f"The temperature is {result.thresholds.temperature}."


def _table(result: Calibration) -> str:
    classes, pairs = result.thresholds.classes, result.thresholds.pairs
    rows = [["class", "aleatoric", "epistemic", "coverage", "risk", "upper limit", "bound", ""]]
    for index, (name, decision) in enumerate(zip(classes, result.decisions, strict=True)):
        outcome = result.certificate.outcomes[index]
        top, *lower = (
            [f"{value:.4f}" if value >= 0 else "-" for value in pair]
            for pair in pairs[index :: len(classes)]
        )
        risk = f"{decision.risk:.2%}" if any(decision.levels) else "-"
        limit = "-" if decision.risk_limit is None else f"{decision.risk_limit:.2%}"
        figures = [f"{decision.coverage:.1%}", risk, limit, _percent(outcome.alpha)]
        rows.append([name, *top, *figures, outcome.status])
        rows += [
            [f"  {bin_name} confidence", *pair, *[""] * 5]
            for bin_name, pair in zip(LOWER_BINS, lower, strict=False)
        ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]
        ).rstrip()
        for row in rows
    )


def _promises(result: Calibration) -> Iterator[str]:
    certificate, unit = result.certificate, result.certificate.unit
    yield (
        f"Promised, with {_percent(1 - certificate.delta)} confidence for each class, on footage "
        f"of which these {unit}s are a random draw (a {unit} with more such pixels than the median "
        f"{unit} weighs as a median one):"
    )
    for name, decision, outcome in zip(
        result.thresholds.classes, result.decisions, certificate.outcomes, strict=True
    ):
        if outcome.status == CERTIFIED:
            yield f"At most {_percent(outcome.alpha)} of the pixels accepted as {name} are wrong."
        if decision.miss is not None:
            yield (
                f"At most {_percent(certificate.max_miss / len(certificate.drivable))} of true "
                f"{' and '.join(certificate.obstacles)} pixels are accepted as {name} "
                f"(observed: {decision.miss:.2%})."
            )


def _limits(result: Calibration) -> Iterator[str]:
    certificate = result.certificate
    yield "Not promised:"
    yield "Anything about one frame or one obstacle, or in other places, weather or light."
    if result.familiar and certificate.unit != RIDE:
        yield (
            f"Anything about other rides: the model was trained on other frames of "
            f"{result.familiar} of these, which flatters it. Hold whole rides back from training."
        )
    elif not certificate.other_rides:
        yield f"Anything about other rides: that takes {FEWEST_RIDES} rides or more."
    elif certificate.unit != RIDE:
        yield "An exact bound on new rides: the upper limit is an estimate. Use --unit ride."
    if certificate.max_miss == NO_BOUND:
        yield (
            "That obstacles are not accepted as drivable: see --max-miss, --drivable and "
            "--obstacles."
        )
    if certificate.ignored:
        yield f"Anything about the {certificate.ignored:.2%} of pixels that have no label."
    distrust = "The node will not trust these thresholds."
    if certificate.labels != "checked":
        yield f"Agreement with the world: the labels are {certificate.labels}. {distrust}"
    if certificate.footage != OWN_FOOTAGE:
        yield f"Anything about your vehicle: the footage is other people's. {distrust}"
    if certificate.image_size == "mixed":
        yield f"Anything about one camera: the frames differ in size. {distrust}"


def _listed(lines: Iterator[str]) -> str:
    return "\n".join([_wrap(next(lines)), *(_wrap(line, "  - ") for line in lines)])


def _wrap(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_on_hyphens=False,
    )


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _several(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
