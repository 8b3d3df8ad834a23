"""From a network's ONNX file to a verified model file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from confseg_ros.arrays import Size
from confseg_ros.export.logits import find_logits, planes
from confseg_ros.export.merging import merge_groups, read_merge
from confseg_ros.export.normalisation import Normalisation
from confseg_ros.export.output import check_destination, write_verified
from confseg_ros.export.verify import TOLERANCE, Agreement, merged, probe_frames
from confseg_ros.model.assemble import assemble
from confseg_ros.model.foreign import Logits, Network, adapt, open_network
from confseg_ros.model.foreign_dialect import uses_float16
from confseg_ros.model.info import ModelInfo
from confseg_ros.runtime.cpu import CpuGraph

_FLOAT16_TOLERANCE = 2e-2  # The source rounds its pixels and logits; the model does not.
_ADVICE = "Export the network in float32 at opset 17, in evaluation mode, and try again."


@dataclass(frozen=True)
class Conversion:
    """What was found in the source, what was taken on trust, and how the result compares."""

    network: Network
    normalisation: Normalisation
    logits: Logits
    groups: list[list[int]] | None
    agreement: Agreement


def convert(
    source: Path,
    out: Path,
    classes: Sequence[str],
    normalisation: Normalisation,
    *,
    merge: str | None = None,
    size: Size | None = None,
    output: str | None = None,
) -> Conversion:
    """Attach the evidential tail to a network, and write the model if it matches the network.

    Args:
        source: The network's ONNX file.
        out: The model file to write.
        classes: The model's class names.
        normalisation: What the network expects to have been done to the pixels.
        merge: A built-in mapping or a mapping file, from the network's classes to `classes`.
        size: The input size, where the network leaves it open.
        output: The tensor that holds the logits, in place of the first output that can.
    """
    check_destination(out)
    targets = read_merge(merge, classes) if merge else None
    network = open_network(source, size=size, output=output)
    info = ModelInfo(tuple(classes), network.size)
    normalisation = normalisation.for_network(network)

    frames, run_source = probe_frames(network.size), CpuGraph(network.proto)
    outputs = [run_source(normalisation.feed(rgb, network)) for rgb in frames]
    logits = find_logits(network, outputs[0], len(classes) if targets is None else None)
    groups = None if targets is None else merge_groups(targets, classes, logits.shape[0])
    expected = [merged(planes(each[logits.name], logits), groups) for each in outputs]

    mean, std = normalisation.for_rgb()
    body = adapt(network, logits, bgr=normalisation.bgr, groups=groups)
    tolerance = _FLOAT16_TOLERANCE if uses_float16(network.proto) else TOLERANCE
    model = assemble(body, info, mean=mean, std=std)
    agreement = write_verified(out, model, expected, tolerance, _ADVICE)
    return Conversion(network, normalisation, logits, groups, agreement)
