"""Every check in turn. One that fails stops only those that depend on it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from confseg_ros.arrays import Size
from confseg_ros.doctor.finding import Finding, Level
from confseg_ros.doctor.latency import judge_latency, measure_latency
from confseg_ros.doctor.ros import check_ros
from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS, cache_folder
from confseg_ros.model.info import load_model
from confseg_ros.runtime.agreement import check_agreement
from confseg_ros.runtime.certificate import doubts
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.tensorrt.backend import TensorRtBackend
from confseg_ros.runtime.tensorrt.probe import has_gpu
from confseg_ros.runtime.thresholds import Thresholds, read_thresholds

USUAL_SIZE = (1280, 720)
_WRITABLE = "Set XDG_CACHE_HOME to a folder that can be written, here and for the node."


def examine(
    model_path: Path | None,
    thresholds_path: Path | None,
    *,
    backend: str,
    precision: str,
    size: Size | None,
    rate: float,
    seconds: float,
) -> Iterator[Finding]:
    """Yield findings as they are made.

    Args:
        model_path: The node's model, or None for the starter.
        thresholds_path: The node's thresholds, or None for the starter's.
        backend: As for `Segmenter`.
        precision: As for `Segmenter`.
        size: The camera's image size, if it is known.
        rate: The camera's frames a second.
        seconds: How long to time the segmenter.
    """
    frame_size = size or USUAL_SIZE
    yield from check_ros(frame_size)

    try:
        model = load_model(model_path or STARTER_MODEL)
    except (ConfsegError, OSError) as error:
        yield Finding("Model", Level.FAILED, str(error))
        return
    (width, height), classes = model.info.size, model.info.classes
    yield Finding("Model", Level.OK, f"{model.path}: {len(classes)} classes at {width}x{height}.")

    thresholds_path = thresholds_path or STARTER_THRESHOLDS
    thresholds = None
    try:
        thresholds = read_thresholds(thresholds_path, model)
    except (ConfsegError, OSError) as error:
        yield Finding("Thresholds", Level.FAILED, str(error))

    try:
        usable = thresholds or Thresholds.accept_all(classes)
        with closing(Segmenter(model, usable, backend, precision=precision)) as segmenter:
            yield _check_backend(segmenter)
            if thresholds:
                yield from _check_certificate(segmenter, thresholds_path, size)
            times = measure_latency(segmenter, frame_size, rate=rate, seconds=seconds)
            yield judge_latency(times, frame_size, rate=rate)
    except ConfsegError as error:
        yield Finding("Back end", Level.FAILED, str(error))


def _check_backend(segmenter: Segmenter) -> Finding:
    backend = segmenter.backend
    seen = f"{backend.identity} ({segmenter.backend_reason})."
    if isinstance(backend, TensorRtBackend):
        if backend.engine_file:
            return Finding("Back end", Level.OK, f"{seen} The engine passed its probe frames.")
        remedy = f"{cache_folder()} cannot keep the engine, so every start builds it. {_WRITABLE}"
    elif has_gpu():
        remedy = "The GPU is unused. Install TensorRT and cuda-bindings, and use `backend: auto`."
    else:
        return Finding("Back end", Level.OK, seen)
    return Finding("Back end", Level.WARNING, f"{seen} {remedy}")


def _check_certificate(segmenter: Segmenter, path: Path, size: Size | None) -> Iterator[Finding]:
    certificate, runtime = segmenter.thresholds.certificate, segmenter.backend.identity
    if certificate and runtime in certificate.runtimes:
        yield Finding("Agreement", Level.OK, "This back end is one that was calibrated.")
    elif certificate and certificate.witness and not segmenter.thresholds.edited:
        try:
            agreement = check_agreement(segmenter, path)
        except ConfsegError as error:
            yield Finding("Agreement", Level.FAILED, str(error))
        except OSError as error:
            remedy = f"The node trusts only a pass that is recorded, in {cache_folder()}."
            yield Finding("Agreement", Level.FAILED, f"{error}. {remedy} {_WRITABLE}")
        else:
            if agreement.passed:
                yield Finding("Agreement", Level.OK, agreement.summary)
            else:
                remedy = "Run `confseg calibrate` again, with --precision fp32 or on this device."
                yield Finding("Agreement", Level.FAILED, f"{agreement.summary} {remedy}")

    if found := doubts(segmenter.thresholds, runtime=runtime, size=size):
        yield Finding(
            "Thresholds",
            Level.WARNING,
            f"{path} fits the model, but the node will stop the vehicle: {'; '.join(found)}.",
        )
    elif certificate:
        yield Finding(
            "Thresholds",
            Level.OK,
            f"{path} is certified on {certificate.frames} of your frames, "
            f"at {certificate.image_size}.",
        )
