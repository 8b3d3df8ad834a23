"""What the on-device check sees of rounding and of faults: python -m benchmarks.agreement DATA.

Each variant of the starter is compared with the calibrated back end on 1,000 random witnesses from
CamVid's val and test frames, under the starter's thresholds. Float16 is emulated on the CPU.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from onnx import numpy_helper

from benchmarks.float16 import emulated
from benchmarks.guarantee import open_camvid
from confseg_ros import Segmenter
from confseg_ros.arrays import CLASSES, Bytes, Floats
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.model.info import load_model
from confseg_ros.runtime.agreement import FRAMES, compare, difference
from confseg_ros.runtime.cpu import cpu_precisions
from confseg_ros.runtime.masks import Masks
from confseg_ros.runtime.thresholds import read_thresholds

Variant = Callable[[Bytes], Masks]


def on_cpu(precision: str = "fp32") -> Segmenter:
    """Open the starter."""
    return Segmenter(backend="cpu", precision=precision)


def float16() -> Segmenter:
    """Round every weight and tensor as TensorRT's float16 network would."""
    segment = on_cpu()
    segment.backend.run = emulated(segment.model_path)
    return segment


def with_weights(change: Callable[[Floats], Floats]) -> Segmenter:
    """Alter every convolution's weights."""
    model = on_cpu().model
    weights = {node.input[1] for node in model.proto.graph.node if node.op_type == "Conv"}
    for tensor in model.proto.graph.initializer:
        if tensor.name in weights:
            values = change(numpy_helper.to_array(tensor)).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return Segmenter(model, backend="cpu", precision="fp32")


def variants() -> Iterator[tuple[str, Variant]]:
    """Yield the sound back ends, and then the faulty ones."""
    random, plain = np.random.default_rng(0), on_cpu()
    yield from ((name, on_cpu(name)) for name in reversed(cpu_precisions()))
    yield "fp16", float16()
    for gain in (1.05, 1.25):
        segment = on_cpu()
        segment.thresholds = replace(segment.thresholds, temperature=1 / gain)
        yield f"logits x {gain}", segment
    for noise in (0.01, 0.05):
        yield (
            f"{noise:.0%} noise on the weights",
            with_weights(lambda w, noise=noise: w * random.normal(1, noise, w.shape)),
        )
    yield "masks 2 pixels off", lambda rgb: plain(np.roll(rgb, 2, axis=1))
    yield "red and blue swapped", lambda rgb: plain(np.ascontiguousarray(rgb[..., ::-1]))


def report(title: str, truths: list[Bytes], calibrated: list[Bytes], here: list[Bytes]) -> None:
    """Print what the check sees and how often it passes, and then the rise on all the frames."""
    certificate = read_thresholds(STARTER_THRESHOLDS, load_model(STARTER_MODEL)).certificate
    frames = zip(truths, calibrated, here, strict=True)
    tables = np.array([compare(*frame, len(CLASSES)) for frame in frames])
    random = np.random.default_rng(0)
    witnesses = (random.choice(tables, FRAMES, replace=False) for _ in range(1000))
    found = [difference(each.sum(axis=0), certificate, CLASSES) for each in witnesses]
    cells = [
        "{:.1%}, {:.1%}".format(*np.quantile(np.max(each, axis=1), (0.5, 0.99)))
        for each in zip(*found, strict=True)
    ]
    passes = np.mean([each.tolerable for each in found])
    true = difference(tables.sum(axis=0), certificate, CLASSES).rise.max()
    print(f"| {title} | {' | '.join(cells)} | {passes:.1%} | {true:.1%} |", flush=True)


def main(data: Path) -> None:
    """Judge every variant against float32, and float16 against the CPU's other precisions too."""
    frames, truths = zip(*(sample.read() for sample in open_camvid(data).samples), strict=True)
    size = load_model(STARTER_MODEL).info.size
    truths = [cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT) for each in truths]
    sound: dict[str, list[Bytes]] = {}
    for name, segment in variants():
        labels = [segment(rgb).native.label for rgb in frames]
        for reference in sound if name == "fp16" else list(sound)[:1]:
            report(f"{reference} | {name}", truths, sound[reference], labels)
        if name in cpu_precisions():
            sound[name] = labels


if __name__ == "__main__":
    main(Path(sys.argv[1]))
