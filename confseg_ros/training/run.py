"""A whole run: from labelled frames to a model file, resuming where a killed run stopped."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator

from confseg_ros.arrays import Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.files import output_folder
from confseg_ros.io.dataset import DATASET_ENTRIES, Sample
from confseg_ros.io.fingerprint import fingerprint
from confseg_ros.model.info import Model, ModelInfo
from confseg_ros.training.checkpoint import (
    BASELINE,
    LATEST,
    Checkpoint,
    load_checkpoint,
    save_checkpoint,
)
from confseg_ros.training.compact import Compact
from confseg_ros.training.examples import Examples
from confseg_ros.training.export import write_model
from confseg_ros.training.loop import Loop
from confseg_ros.training.networks import normalise
from confseg_ros.training.rehearsal import rehearse
from confseg_ros.training.split import Split, link_dataset
from confseg_ros.training.teacher import taught
from confseg_ros.training.unfold import adopt_statistics
from confseg_ros.training.validation import class_ious, fit_temperature, validation_pixels

MODEL = "model.onnx"
CALIBRATION = "calibration"

_STATISTICS_EXAMPLES = 24
_RANGE_FRAMES = 64


@dataclass(frozen=True)
class Outcome:
    """A finished run.

    Attributes:
        model: The model file.
        calibration: The dataset of the rides that were held out for it, if any were.
        temperature: Already applied inside the model; one if nothing validated.
        ious: On the validation frames, by class.
    """

    model: Path
    calibration: Path | None
    temperature: float
    ious: dict[str, float]


def train(
    accelerator: Accelerator, state: Checkpoint, split: Split, teacher: Model | None, folder: Path
) -> Outcome | None:
    """Train from `state`, scale the temperature and export. The main process gets the outcome."""
    classes, samples = state.info.classes, split.train
    if teacher and split.rough:
        with accelerator.main_process_first():
            samples = [*samples, *taught(split.rough, teacher, classes, folder)]
    examples = Examples(samples, classes, state.recipe)
    with accelerator.main_process_first():
        state = _prepared(state, examples, accelerator.num_processes)
        state.info = _having_seen(state.info, teacher.info.trained_on if teacher else ())
        state = _resumed(state, folder)
    Loop(accelerator, examples, split.validation, state, folder).run()
    accelerator.end_training()
    if not accelerator.is_main_process:
        return None
    return _finish(accelerator, state, split, examples, folder)


def _prepared(state: Checkpoint, examples: Examples, processes: int) -> Checkpoint:
    """Record what a run depends on besides its recipe, and fit an earlier model to the frames."""
    if state.info.trained_on:
        crops = np.stack([examples[number][0] for number in range(_STATISTICS_EXAMPLES)])
        adopt_statistics(state.network, normalise(torch.from_numpy(crops)))
    frames = json.dumps([examples.fingerprints, examples.pixels.tolist()])
    return replace(
        state,
        info=_having_seen(state.info, examples.fingerprints),
        frames=hashlib.sha256(frames.encode()).hexdigest(),
        processes=processes,
    )


def _having_seen(info: ModelInfo, fingerprints: Iterable[str]) -> ModelInfo:
    """Note frames whose labels shaped the model, so that calibration leaves them out."""
    return replace(info, trained_on=tuple(dict.fromkeys([*info.trained_on, *fingerprints])))


def _resumed(fresh: Checkpoint, folder: Path) -> Checkpoint:
    """Return the folder's own run if it is this one, or claim the folder for a new run."""
    if not (folder / LATEST).exists():
        for path in (folder / name for name in (MODEL, BASELINE, CALIBRATION)):
            if path.exists():
                raise ConfsegError(f"{path} is there already. Name another folder with --out.")
        rehearse(fresh.network, fresh.info, fresh.recipe.crop)
        save_checkpoint(folder / LATEST, fresh)
        return fresh
    saved = load_checkpoint(folder)
    then, now = _request(saved), _request(fresh)
    if differing := [name.replace("_", " ") for name in now if now[name] != then[name]]:
        raise ConfsegError(
            f"{folder} holds a run that differs in: {', '.join(differing)}. Repeat its command to "
            "resume it, or name another folder with --out."
        )
    return saved


def _request(state: Checkpoint) -> dict[str, object]:
    rest = {"classes": state.info.classes, "frames": state.frames, "processes": state.processes}
    return asdict(state.recipe) | rest


def _finish(
    accelerator: Accelerator, state: Checkpoint, split: Split, examples: Examples, folder: Path
) -> Outcome:
    """Write what is still missing: a finished run's files may be corrected or calibrated by now."""
    info, ious = state.info, {}
    if split.validation:
        with accelerator.autocast():
            pixels = validation_pixels(state.network, split.validation, info.size)
        ious = dict(zip(info.classes, class_ious(*pixels), strict=True))
    if not (folder / MODEL).exists():
        if split.validation:
            state.temperature = fit_temperature(*pixels, state.recipe.max_temperature)
            state.info = _having_seen(
                info, (fingerprint(one.read()[0]) for one in split.validation)
            )
            save_checkpoint(folder / LATEST, state)
        frames = examples.whole_frames(
            _RANGE_FRAMES if isinstance(state.network.body, Compact) else 0
        )
        write_model(folder / MODEL, state.network, state.info, state.temperature, frames)
    held_out = folder / CALIBRATION if split.calibration else None
    if held_out and not any((held_out / entry).exists() for entry in DATASET_ENTRIES):
        with output_folder(held_out, *DATASET_ENTRIES) as staging:
            link_dataset(staging, split.calibration, _own_label, info.classes, split.origin)
    return Outcome(folder / MODEL, held_out, state.temperature, ious)


def _own_label(sample: Sample) -> Bytes:
    return sample.read()[1]
