"""Time a camera message to three masks: ours, the usual nodes and the bare network, in turns.

Every contender has the same weights, network size, score resolution, decoder and outputs. With a
GPU, ours is TensorRT and PyTorch runs there in FP16. Then `benchmarks.node` times the real node.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
import torch

from benchmarks.cameras import ENCODINGS, SIZES, camera_message
from benchmarks.rivals import EagerTorchNode, OnnxRuntimeNode, ThreeMasks
from confseg_ros import Segmenter
from confseg_ros.arrays import Bytes
from confseg_ros.files import STARTER_MODEL
from confseg_ros.io.decode import decode_image
from confseg_ros.io.sources import open_source
from confseg_ros.model.assemble import IMAGE
from confseg_ros.model.info import ModelInfo, load_model
from confseg_ros.runtime.cpu import CpuBackend, CpuGraph, split_for
from confseg_ros.runtime.segmenter import network_input
from confseg_ros.runtime.thresholds import Thresholds, write_thresholds
from confseg_ros.scenes.ride import ride
from confseg_ros.training.export import write_model
from confseg_ros.training.networks import pretrained_network
from confseg_ros.training.recipe import PRESETS
from confseg_ros.training.unfold import network_in

MODELS = ("starter-3", "starter-19", "dinov2-3", "dinov2-19")
NODE_CASE = "720p rgb8 30 profile"
TURN = 0.2  # Seconds for a contender at a stretch: short, as a shared host's speed drifts.


def open_model(name: str, frames: list[Bytes], folder: Path) -> tuple[Segmenter, torch.nn.Module]:
    """Open one set of weights twice. Only the starter's head is trained; time does not care."""
    family, count = name.split("-")
    torch.manual_seed(0)
    if family == "starter":
        starter = load_model(STARTER_MODEL)
        size, network = starter.info.size, network_in(starter)
        if count == "3":
            return Segmenter(), network
        network.body.classifier = torch.nn.Conv2d(network.body.classifier.in_channels, 19, 1)
        for_int8 = [network_input(rgb, size) for rgb in frames]
    else:
        size, for_int8 = PRESETS["dinov2-small"].size, []
        network = pretrained_network(PRESETS["dinov2-small"].weights, int(count))
    info = ModelInfo(tuple(f"class{index}" for index in range(int(count))), size)
    write_model(folder / "model.onnx", network, info, 1.0, for_int8)
    return Segmenter(folder / "model.onnx", Thresholds.accept_all(info.classes)), network


def three_masks(segmenter: Segmenter, rgb: Bytes) -> ThreeMasks:
    """Return what the node publishes."""
    masks = segmenter(rgb)
    return masks.label, masks.uncertainty, masks.reject


def bare_network(segmenter: Segmenter, rgb: Bytes) -> Callable[[], object]:
    """Return the floor: the network alone on a ready input, or on a GPU the engine alone."""
    image = {IMAGE: network_input(rgb, segmenter.model.info.size)[None]}
    backend = segmenter.backend
    if isinstance(backend, CpuBackend):
        network, _ = split_for(segmenter.model, backend.precision)
        return partial(CpuGraph(network, precision=backend.precision), image)
    return partial(backend.run, image | segmenter.thresholds.graph_inputs())


def race(contenders: dict[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """Return each contender's median milliseconds, over rounds in which they take turns."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _, (name, call) in product(range(math.ceil(seconds / TURN)), contenders.items()):
        time.sleep(0.05)  # The last contender's threads stop spinning.
        call()
        end = time.perf_counter() + TURN
        while (start := time.perf_counter()) < end:
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) * 1000 for name, values in times.items()}


def measure(
    ours: Segmenter, network: torch.nn.Module, frames: list[Bytes], args: argparse.Namespace
) -> None:
    """Print one model's table."""
    model, thresholds, on_gpu = ours.model, ours.thresholds, ours.backend.name == "tensorrt"
    nodes = {"ours": partial(three_masks, ours)}
    for precision in ("bf16", "fp32") if ours.backend.precision == "int8" else ("fp32",):
        slower = Segmenter(model, thresholds, precision=precision)
        nodes[f"ours, {precision}"] = partial(three_masks, slower)
    if not on_gpu:
        nodes["ONNX Runtime"] = OnnxRuntimeNode(model, thresholds)
    nodes["PyTorch"] = EagerTorchNode(network, model, thresholds, "cuda" if on_gpu else "cpu")

    labels = {key: np.stack([node(rgb)[0] for rgb in frames]) for key, node in nodes.items()}
    same = (f"{key} {np.mean(label == labels['ours, fp32']):.2%}" for key, label in labels.items())
    print(f"Labels equal to ours in fp32: {', '.join(same)}\n")

    rivals = [key for key in nodes if not key.startswith("ours")]
    columns = ["input", *nodes, "bare network", *(f"{key} / ours" for key in rivals), "ours / bare"]
    print("| " + " | ".join(columns) + " |\n" + "| --- " * len(columns) + "|")
    floor = bare_network(ours, frames[0])
    for size, encoding in product(args.sizes, args.encodings):
        messages = cycle([camera_message(rgb, size, encoding) for rgb in frames])
        contenders = {
            key: lambda node=node, messages=messages: node(decode_image(next(messages)))
            for key, node in nodes.items()
        }
        ms = race(contenders | {"bare": floor}, args.seconds)
        ratios = [*(ms[key] / ms["ours"] for key in rivals), ms["ours"] / ms["bare"]]
        cells = [*(f"{value:.1f}" for value in ms.values()), *(f"{r:.2f}x" for r in ratios)]
        print(f"| {size} {encoding} | " + " | ".join(cells) + " |", flush=True)


def measure_node(segmenter: Segmenter, folder: Path) -> None:
    """Print the node's table: all of it for the starter, and one row for another model."""
    command = [sys.executable, "-m", "benchmarks.node"]
    if segmenter.model_path != STARTER_MODEL:
        thresholds = folder / "thresholds.yaml"
        write_thresholds(thresholds, segmenter.thresholds)
        command += ["--model", segmenter.model_path, "--thresholds", thresholds, NODE_CASE]
    print(flush=True)
    subprocess.run(command, check=True)


def main() -> None:
    """Print a table of milliseconds for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", nargs="?", type=Path, help="default: a generated ride")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--encodings", nargs="+", choices=ENCODINGS, default=ENCODINGS)
    parser.add_argument("--seconds", type=float, default=0.6, help="for each contender and input")
    parser.add_argument("--no-node", action="store_true", help="leave out the node over DDS")
    args = parser.parse_args()
    if args.footage:
        frames = [frame.rgb for frame in islice(open_source(args.footage), 4)]
    else:
        frames = [rgb for rgb, _ in ride(0, frames=4, size=SIZES["720p"])]
    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            ours, network = open_model(name, frames, Path(folder))
            print(f"\n{name}, {ours.model.info.size}, {ours.backend.identity}")
            measure(ours, network, frames, args)
            if not args.no_node:
                measure_node(ours, Path(folder))


if __name__ == "__main__":
    main()
