"""Every kind of network, from pretrained weights to masks and a TensorRT engine."""

import shlex
from itertools import product

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from confseg_ros import Segmenter
from confseg_ros.arrays import CLASSES
from confseg_ros.errors import ConfsegError
from confseg_ros.io.pictures import read_picture
from confseg_ros.model.assemble import IMAGE, LOGITS, split
from confseg_ros.model.info import ModelInfo, load_model
from confseg_ros.runtime.cpu import CpuGraph
from confseg_ros.runtime.tensorrt.backend import model_recipe
from confseg_ros.runtime.tensorrt.build import build_plan
from confseg_ros.runtime.tensorrt.library import load_library
from confseg_ros.training.checkpoint import LATEST, load_checkpoint
from confseg_ros.training.export import write_model
from confseg_ros.training.losses import concentration
from confseg_ros.training.networks import normalise, pretrained_network
from confseg_ros.training.transformer import query_logits
from test.runtime.tensorrt.jetson import breaches
from test.training.tiny import frame, save_pretrained, write_rides

SIZE = (160, 128)


@pytest.mark.parametrize("name", ["dinov2", "mask2former", "segformer"])
def test_the_papers_networks_train_export_calibrate_segment_and_build(name, confseg, tmp_path):
    rides = write_rides(tmp_path / "my rides", (4, 3, 2))
    weights, run = save_pretrained(name, tmp_path / "weights"), tmp_path / "my run"
    trained = confseg(
        *("train", rides, "--out", run, "--network", name, "--weights", weights),
        *("--size", "160x128", "--crop", "128x128", "--epochs", 1, 1, 1, "--learning-rate", 0.01),
    )
    assert trained.status == 0, trained.err

    assert "not a confseg model" in confseg("export", run, "--out", run / LATEST).err
    assert "verified" in confseg("export", run, "--out", tmp_path / "model.onnx").out
    model = load_model(tmp_path / "model.onnx")
    assert model.digest == load_model(run / "model.onnx").digest

    next_command = shlex.split(trained.out.splitlines()[-1])
    calibrated = confseg(*next_command[1:], "--method", "paper")
    assert calibrated.status == 0, calibrated.err
    options = ("--model", model.path, "--thresholds", run / "thresholds.yaml")
    assert (
        confseg("segment", rides / "images/ride0", *options, "--out", tmp_path / "masks").status
        == 0
    )
    assert read_picture(tmp_path / "masks/label/0.png").shape[:2] == (64, 96)

    rgb, state = frame(99, SIZE)[0], load_checkpoint(run)
    with torch.no_grad():
        logits = state.network.eval()(normalise(torch.from_numpy(rgb[None]))) / state.temperature
    assert logits.std(dim=(2, 3)).max() > 0.01
    exported = CpuGraph(split(model.proto)[0])({IMAGE: rgb[None]})[LOGITS]
    np.testing.assert_allclose(exported, logits, atol=1e-3)
    alpha = concentration(torch.nn.functional.interpolate(logits, SIZE[::-1], mode="bilinear"))[0]
    masks = Segmenter(model, run / "thresholds.yaml", "cpu", precision="fp32")(rgb)
    np.testing.assert_allclose(masks.confidence, (alpha / alpha.sum(0)).amax(0), atol=1e-3)

    assert not breaches(model.proto)
    pytest.importorskip("tensorrt_rtx")
    library = load_library()
    assert build_plan(library, model_recipe(library, model, "fp16"))


@pytest.mark.parametrize("name", ["dinov2", "mask2former", "segformer", "swin", "timm/test_resnet"])
def test_the_backbone_holds_the_pretrained_weights(name, tmp_path):
    stored = load_file(save_pretrained(name, tmp_path) / "model.safetensors").values()
    torch.manual_seed(1)
    network = pretrained_network(str(tmp_path), 4)
    matrices = [p for p in network.body.backbone.parameters() if p.ndim > 1]
    assert all(any(torch.equal(matrix, one) for one in stored) for matrix in matrices)
    assert network.eval()(torch.zeros(1, 3, 128, 128)).shape[:2] == (1, 4)


def test_another_model_of_the_hubs_pools_as_before_and_exports(tmp_path):
    network = pretrained_network(str(save_pretrained("upernet", tmp_path)), 3)
    pools = [one for one in network.modules() if isinstance(one, torch.nn.AdaptiveAvgPool2d)]
    assert [pool.output_size for pool in pools] == [1, 2, 3, 6]
    for pool, features in product(pools, (torch.rand(2, 3, 4, 5), torch.rand(2, 3, 12, 20))):
        torch.testing.assert_close(
            pool(features), torch.nn.functional.adaptive_avg_pool2d(features, pool.output_size)
        )
    assert write_model(tmp_path / "model.onnx", network, ModelInfo(CLASSES, SIZE), 1.0).error < 1e-3


@pytest.mark.parametrize(
    ("name", "cause"), [("dpt", "the square size"), ("timm/test_vit", "not a pyramid")]
)
def test_a_network_that_could_not_be_exported_is_refused_before_it_trains(
    name, cause, confseg, rides, tmp_path
):
    weights = save_pretrained(name, tmp_path / "weights")
    result = confseg(
        "train", rides, "--out", tmp_path / "run", "--network", weights, "--size", "96x64"
    )
    assert cause in result.err
    assert not (tmp_path / "run").exists()


def test_a_network_whose_trace_goes_wrong_is_not_written(segformer, tmp_path):
    network = pretrained_network(str(segformer), 3)
    # The trace keeps the one number that it saw.
    network.register_forward_hook(lambda _, inputs, logits: logits + inputs[0].mean().item())
    with pytest.raises(ConfsegError, match="does not match its source"):
        write_model(tmp_path / "model.onnx", network, ModelInfo(CLASSES, (64, 64)), 1.0)
    assert not list(tmp_path.iterdir())


def test_mask2formers_evidence_is_unbounded_and_comes_from_real_queries():
    classes = torch.tensor([[[30.0, -30.0, 0.0], [-30.0, 30.0, 0.0], [9.0, 9.0, 60.0]]])
    masks = torch.tensor([[[[20.0, -20.0, 0.0]], [[-20.0, 20.0, 0.0]], [[25.0, 25.0, 25.0]]]])
    logits = query_logits(classes, masks)[0, :, 0]
    torch.testing.assert_close(
        logits, torch.tensor([[30.0, -30, 0], [-30, 30, 0]]), atol=1e-3, rtol=0
    )
