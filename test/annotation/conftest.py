"""Tiny random networks, and frames of a plain street."""

import pytest

from confseg_ros.io.pictures import write_picture
from test.annotation.street import street


@pytest.fixture
def frames(tmp_path):
    """Three frames in two rides."""
    for seed, name in enumerate(("north/a", "north/b é", "south/c")):
        write_picture(tmp_path / "frames" / f"{name}.png", street(seed)[0])
    return tmp_path / "frames"


@pytest.fixture(scope="session")
def tiny_sam(tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    vision = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "mlp_dim": 16}
    vision |= {"output_channels": 16, "num_pos_feats": 8, "global_attn_indexes": [0]}
    config = transformers.SamConfig(
        vision_config={"image_size": 64, **vision},
        prompt_encoder_config={"image_size": 64, "hidden_size": 16},
        mask_decoder_config={"hidden_size": 16, "mlp_dim": 16, "num_attention_heads": 2},
    )
    folder = tmp_path_factory.mktemp("sam")
    transformers.SamModel(config).save_pretrained(folder)
    processor = transformers.SamImageProcessor(
        size={"longest_edge": 64}, pad_size={"height": 64, "width": 64}
    )
    processor.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_detector(tmp_path_factory):
    """A detector whose five boxes are all a car, at the centre and half the frame's size."""
    transformers = pytest.importorskip("transformers")
    config = transformers.YolosConfig(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        image_size=[32, 32],
        num_detection_tokens=5,
        id2label={0: "Traffic Light", 1: "Car"},
    )
    model = transformers.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[1] = 20
    model.bbox_predictor.layers[-1].weight.data *= 0
    folder = tmp_path_factory.mktemp("detector")
    model.save_pretrained(folder)
    size = {"shortest_edge": 32, "longest_edge": 64}
    transformers.YolosImageProcessor(size=size).save_pretrained(folder)
    return folder
