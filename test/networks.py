"""Tiny real models, whose logits a test can choose."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from confseg_ros.model.assemble import OPSET, assemble
from confseg_ros.model.info import ModelInfo

CLASSES = ("path", "object", "background")


def network(nodes, constants, size):
    """Wrap nodes that lead from the float planes `x` to the logits `y`."""
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, size[1], size[0]])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, "C", "h", "w"])],
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8)


def colour_network(count=3, size=(64, 48)):
    """Give class c the logit 32 * channel[c % 3] - 8 - c // 3, for channels in 0..1."""
    ids = np.arange(count)
    constants = {"w": 32 * np.eye(3)[ids % 3].reshape(count, 3, 1, 1), "b": -8 - ids // 3}
    return network([helper.make_node("Conv", ["x", "w", "b"], ["y"])], constants, size)


def save_model(path, body, info):
    onnx.save(assemble(body, info, mean=(0, 0, 0), std=(1, 1, 1)), path)
    return path


def colour_model(path, classes=CLASSES, size=(64, 48), trained_on=()):
    """Save a model that is sure of red as class 0, green as 1 and blue as 2, and unsure of grey."""
    info = ModelInfo(tuple(classes), size, tuple(trained_on))
    return save_model(path, colour_network(len(classes), size), info)


def constant_model(path, logits, size=None):
    """Save a model that gives these C x h x w logits for every image."""
    count, height, width = logits.shape
    size = size or (width, height)
    nodes = [
        helper.make_node("ReduceMax", ["x"], ["brightest"]),
        helper.make_node("Min", ["brightest", "zero"], ["nothing"]),
        helper.make_node("Add", ["nothing", "z"], ["y"]),
    ]
    info = ModelInfo(tuple(f"c{index}" for index in range(count)), size)
    return save_model(path, network(nodes, {"z": logits[None], "zero": 0}, size), info)
