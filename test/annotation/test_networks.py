"""Boxes and points reach the networks, and masks come back, in the right coordinates."""

import shutil

import numpy as np
import pytest

from confseg_ros.annotation.boxes import Box
from confseg_ros.annotation.labels import OBJECT
from confseg_ros.errors import ConfsegError
from test.annotation.street import street

networks = pytest.importorskip("confseg_ros.annotation.networks")


def test_the_detector_gives_shares_of_the_frame_for_road_users_only(tiny_detector):
    boxes = networks.Detector(str(tiny_detector), ())(street()[0])
    np.testing.assert_allclose([box.corners for box in boxes], [(0.25, 0.25, 0.75, 0.75)] * 5)
    assert min(box.score for box in boxes) > 0.99
    assert networks.Detector(str(tiny_detector), ["traffic light"])(street()[0]) == []


def test_objects_are_the_masks_that_sams_own_processor_gives(tiny_sam, monkeypatch):
    import transformers  # noqa: PLC0415

    monkeypatch.setattr(networks, "cpu_precisions", lambda: ("fp32",))
    rgb = street()[0]
    images = transformers.SamImageProcessor.from_pretrained(tiny_sam)
    inputs = transformers.SamProcessor(images)(
        rgb, input_boxes=[[[24, 36, 120, 162]]], return_tensors="pt"
    )
    output = transformers.SamModel.from_pretrained(tiny_sam)(**inputs, multimask_output=False)
    sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
    expected = images.post_process_masks(output.pred_masks, *sizes)[0][0, 0].numpy()
    assert 0 < expected.mean() < 1

    sam, corners = networks.Sam(str(tiny_sam)), (0.1, 0.2, 0.5, 0.9)
    for boxes in ([Box(corners, 0.9)], [Box(corners, 0.9)] * 20 + [Box((0, 0, 1, 1), 0.8)]):
        assert ((sam.label(rgb, boxes, 0.9) == OBJECT) != expected).mean() < 1e-3
    weak = sam.label(rgb, [Box(corners, 0.5)], 0.9)
    assert (weak[expected] == 255).mean() > 0.999


def test_sams_encoder_gives_what_the_librarys_own_attention_does(tiny_sam, tmp_path):
    import torch  # noqa: PLC0415
    import transformers  # noqa: PLC0415

    torch.manual_seed(0)
    model = transformers.SamModel.from_pretrained(tiny_sam)
    for parameter in model.vision_encoder.parameters():
        parameter.data.normal_(0, 0.3)  # The position bias starts at zero, which would hide it.
    model.save_pretrained(shutil.copytree(tiny_sam, tmp_path / "sam"))
    ours, pixels = networks.Sam(str(tmp_path / "sam"))._model, torch.randn(2, 3, 64, 64)  # noqa: SLF001
    torch.testing.assert_close(
        ours.get_image_embeddings(pixels.to(ours.device)).cpu(),
        model.get_image_embeddings(pixels),
        atol=1e-3,
        rtol=0,
    )


def test_a_model_of_another_kind_is_refused(tiny_sam, tiny_detector):
    with pytest.raises(ConfsegError, match="a yolos model, not SAM"):
        networks.Sam(str(tiny_detector))
    with pytest.raises(ConfsegError, match="cannot be loaded as an object detector"):
        networks.Detector(str(tiny_sam), ())


def test_missing_and_cut_weights_are_refused(tiny_sam, tiny_detector, tmp_path):
    folder = shutil.copytree(tiny_sam, tmp_path / "sam")
    weights = (tiny_detector / "model.safetensors").read_bytes()
    for data, cause in ((weights, "would be random"), (weights[:100], "cannot be loaded")):
        (folder / "model.safetensors").write_bytes(data)
        with pytest.raises(ConfsegError, match=cause):
            networks.Sam(str(folder))
