"""Small networks as other people's exporters write them, and what each should compute."""

import numpy as np
import onnx
from onnx import numpy_helper, parser

from confseg_ros import Segmenter
from confseg_ros.model.assemble import IMAGE, LOGITS, split
from confseg_ros.model.info import load_model
from confseg_ros.runtime.cpu import CpuGraph
from confseg_ros.runtime.thresholds import Thresholds

WIDTH, HEIGHT = 16, 12
IMAGENET = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
RGB = np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
PLANES = f"float[1,3,{HEIGHT},{WIDTH}]"


def weights(count):
    return np.random.default_rng(count).normal(0, 3, (count, 3, 1, 1)).astype(np.float32)


def logits(pixels, count=3):
    """What `Conv(x, w)` gives for H x W x 3 pixels."""
    return np.einsum("ck,hwk->chw", weights(count)[..., 0, 0], pixels)


def imagenet(rgb=RGB):
    return (rgb / 255 - IMAGENET[0]) / IMAGENET[1]


def save(path, body="y = Conv(x, w)", *, inputs=f"{PLANES} x", outputs="float y", **options):
    """Save a graph written as ONNX text. Other options are constants; `w` has a default."""
    opset, count = options.pop("opset", 17), options.pop("count", 3)
    model = parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}, "vendor": 1]> g ({inputs}) => ({outputs})'
        f"{{ {body} }}"
    )
    for name, value in {"w": weights(count), **options}.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    onnx.save(model, path)
    return path


def labels(model):
    """The labels that a model file gives for RGB, with every finite pixel accepted."""
    thresholds = Thresholds.accept_all(load_model(model).info.classes)
    return Segmenter(model, thresholds, "cpu", precision="fp32")(RGB).label


def assert_gives(model, z, tolerance=1e-4):
    """These C x h x w logits reach the model's tail for RGB."""
    found = CpuGraph(split(load_model(model).proto)[0])({IMAGE: RGB[None]})[LOGITS][0]
    np.testing.assert_allclose(found, z, rtol=tolerance, atol=10 * tolerance)
