"""Files that other software wrote."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest

from confseg_ros.errors import ConfsegError
from confseg_ros.io.bags.records import scan_mcap, scan_ros1
from confseg_ros.io.bags.storage import count_messages
from confseg_ros.io.dataset import open_dataset
from confseg_ros.io.frames import Findings
from confseg_ros.io.pictures import read_picture
from confseg_ros.io.sources import open_source

CLASSES = ("path", "object", "background")
TALKER = r"no image topic.*/topic \(std_msgs/msg/String, 10\)"
SPLITS = r"no image topic.*/chatter \(std_msgs/msg/String, 3177\)"
WBAG = r"no image topic.*AAA \(std_msgs/msg/String, 804\)"
REFUSED = [
    ("lfs_pointer/unet_sample_data", None, "Git LFS pointer"),
    ("rosbag2/empty_bag", None, "no image topic.*nothing"),
    *[(f"rosbag2/{kind}/talker", None, TALKER) for kind in ("mcap", "sqlite3")],
    *[(f"rosbag2/{kind}/wbag", None, WBAG) for kind in ("mcap", "sqlite3")],
    *[
        (f"rosbag2/{kind}/reindex_test_bags/multiple_files", None, SPLITS)
        for kind in ("mcap", "sqlite3")
    ],
    *[
        (f"zstd/{form}", None, "no image topic.*/rosout")
        for form in ("db3_zstd", "mcap", "mcap_zstd")
    ],
    ("webviz/bag-with-empty-message-definition.bag", None, "no image topic.*/led_array_status"),
    ("rosbags_rs/test_bag_mcap", "/test/sensor_msgs/image", "needs 921600 bytes"),
    ("rosbags_rs/test_bag_sqlite3", "/test/sensor_msgs/compressed_image", "not a JPEG"),
    ("spot/raw.bag", None, "several image topics"),
    ("spot/raw.bag", "/spot/depth/frontleft/image", "depth image"),
    ("spot/compressed.bag", "/spot/depth/frontleft/image/compressed", "depth image"),
    ("spot/compressedDepth.bag", None, "depth image"),
]


@pytest.mark.parametrize(("bag", "topic", "cause"), REFUSED)
def test_bags_without_usable_frames_name_the_cause(shared_data, bag, topic, cause):
    with pytest.raises(ConfsegError, match=f"(?s){cause}"):
        list(open_source(shared_data / "bags" / bag, topic=topic))


@pytest.mark.parametrize("camera", ["frontleft", "hand_color", "hand_mono"])
def test_spots_compressed_frames_match_its_raw_ones(shared_data, camera):
    (raw,) = open_source(shared_data / "bags/spot/raw.bag", topic=f"/spot/camera/{camera}/image")
    (jpeg,) = open_source(
        shared_data / "bags/spot/compressed.bag", topic=f"/spot/camera/{camera}/image/compressed"
    )
    # Swapping red and blue gives 8 on the colour camera.
    assert np.abs(raw.rgb.astype(int) - jpeg.rgb).mean() < 6


def test_a_folder_named_bag(shared_data):
    frames = open_source(shared_data / "bags/ros2bag_tools/images.bag")
    assert [frame.rgb.shape for frame in frames] == [(2, 2, 3)] * 3


def test_reading_without_the_index_finds_what_the_index_lists(shared_data):
    files = [
        p for p in shared_data.glob("bags/**/*") if p.suffix in {".mcap", ".bag"} and p.is_file()
    ]
    assert files
    for file in files:
        found = Counter()
        with file.open("rb") as stream:
            records = (scan_mcap if file.suffix == ".mcap" else scan_ros1)(stream)
            try:
                found.update(record[:2] for record in records)
            except EOFError:
                assert file.suffix == ".bag"  # Only its index says that a ROS 1 bag is whole.
        assert found == count_messages(file, Findings())


def test_cityscapes_ids_and_train_ids_agree(shared_data):
    root = shared_data / "masks/cityscapes"
    labels = [
        open_dataset(root, CLASSES, mapping=m).samples[0].read()[1]
        for m in (None, "cityscapes-train-ids")
    ]
    assert np.equal(*labels).mean() > 0.99  # The two files were scaled down separately.
    assert np.unique(labels[0]).tolist() == [0, 1, 2, 255]


def as_dataset(root, mask):
    for folder in ("images", "labels"):
        (root / folder).mkdir()
        shutil.copyfile(mask, root / folder / "a.png")
    return root


def test_a_palette_png_gives_its_ids(shared_data, tmp_path):
    (sample,) = open_dataset(
        as_dataset(tmp_path, shared_data / "masks/palette.png"), CLASSES
    ).samples
    assert np.unique(sample.read()[1]).tolist() == [0, 1]


def test_instance_ids_are_not_taken_for_labels(shared_data, tmp_path):
    mask = next(shared_data.glob("masks/cityscapes/gtFine/*instanceIds.png"))
    with pytest.raises(ConfsegError, match="holds 24000"):
        open_dataset(as_dataset(tmp_path, mask), CLASSES, mapping="cityscapes")


def test_colour_masks_need_and_follow_a_colour_map(shared_data, tmp_path):
    root = shared_data / "masks/colour_masks"
    with pytest.raises(ConfsegError, match=r"0001\.png: holds #0080c0, #804080"):
        open_dataset(root, CLASSES)
    meta = json.loads((root / "dataset_meta.json").read_text())
    names = list(meta["label_map"].values())
    lines = (
        f"{name}:{r},{g},{b}::\n"
        for name, (r, g, b) in zip(names, meta["segmentation_colors"], strict=True)
    )
    (tmp_path / "labelmap.txt").write_text("".join(lines))
    samples = open_dataset(root, names, mapping=tmp_path / "labelmap.txt").samples
    assert [np.unique(sample.read()[1]).tolist() for sample in samples] == [[3, 5], [1, 4]]


def test_a_rotated_photo_matches_the_upright_one(shared_data):
    upright, rotated = (read_picture(shared_data / f"masks/exif/Landscape_{n}.jpg") for n in (1, 6))
    assert np.abs(upright.astype(np.int16) - rotated).mean() < 5


def test_real_coco_has_all_four_classes(shared_data):
    samples = open_dataset(shared_data / "coco", ("background", "person", "car", "bus")).samples
    assert len({sample.ride for sample in samples}) == len(samples) == 171
    assert {value for sample in samples[:60] for value in np.unique(sample.read()[1])} == {
        0,
        1,
        2,
        3,
    }
