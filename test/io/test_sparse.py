import numpy as np
import pytest

from confseg_ros.errors import ConfsegError
from confseg_ros.io.pictures import write_picture
from confseg_ros.io.sources import open_source
from confseg_ros.io.sparse import labelled_frames
from test.io.recordings import camera_bag, compressed, encoded, image, noise, write_bag

CLASSES = ("path", "object", "background")
PICTURES = [noise(seed) for seed in range(5)]


def mask(value):
    return np.full((24, 32), value, np.uint8)


def values(frames):
    return [None if frame.label is None else int(frame.label[0, 0]) for frame in frames]


def with_label_topic(folder, labels, stamps=(1, 2, 3, 4, 5)):
    frames = [image(rgb, stamp_ns=stamp) for rgb, stamp in zip(PICTURES, stamps, strict=True)]
    return open_source(
        write_bag(folder / "ride", {"/camera": frames, "/truth": labels}), label_topic="truth"
    )


@pytest.mark.parametrize("inside", [".", "labels/ride"])
def test_masks_in_a_folder_label_the_frames_that_they_are_named_after(tmp_path, inside):
    source = open_source(camera_bag(tmp_path / "ride", PICTURES))
    for name, value in [("ride_000001", 8), ("ride_000004", 3), ("other_000002", 3)]:
        write_picture(tmp_path / "truth" / inside / f"{name}.png", mask(value))
    frames = labelled_frames(source, CLASSES, folder=tmp_path / "truth", mapping="camvid")
    assert values(frames) == [None, 1, None, None, 0]
    assert "other_000002.png" in source.problems[0]
    assert not source.partial


def test_another_rides_mask_of_the_same_name_is_not_used(tmp_path):
    for name in ("images/monday/1", "images/monday/2"):
        write_picture(tmp_path / f"{name}.png", PICTURES[0])
    for name in ("labels/monday/1", "labels/tuesday/1", "labels/tuesday/2"):
        write_picture(tmp_path / f"{name}.png", mask(1 if "monday" in name else 2))
    source = open_source(tmp_path / "images/monday")
    assert values(labelled_frames(source, CLASSES, folder=tmp_path)) == [1, None]


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("1", 1, r"ride_000000\.png"), ("ride_000004", 9, "holds 9")]
)
def test_a_wrong_folder_is_refused_before_any_frame_is_read(tmp_path, name, value, cause):
    source = open_source(camera_bag(tmp_path / "ride", PICTURES))
    write_picture(tmp_path / "truth" / f"{name}.png", mask(value))
    with pytest.raises(ConfsegError, match=cause):
        labelled_frames(source, CLASSES, folder=tmp_path / "truth")


@pytest.mark.parametrize(
    "message",
    [
        image,
        lambda ids, **stamp: image(ids.astype(np.uint16), "16UC1", **stamp),
        lambda ids, **stamp: compressed(encoded(ids), **stamp),
    ],
)
def test_a_label_topic_is_matched_by_stamp_in_any_order(tmp_path, message):
    labels = [message(mask(value), stamp_ns=stamp) for stamp, value in [(5, 2), (9, 0), (2, 1)]]
    source = with_label_topic(tmp_path, labels)
    assert values(labelled_frames(source, CLASSES)) == [None, 1, None, None, 2]
    assert "1 of the labels" in source.problems[0]


@pytest.mark.parametrize(
    ("label", "stamps", "cause"),
    [
        (image(mask(1)), [0] * 5, "repeats"),
        (image(mask(1), stamp_ns=9), range(5), "no label has the header stamp"),
        (image(mask(1)[:9]), range(5), "the mask is 32x9"),
        (image(np.eye(24, 32, dtype=np.uint8) * 255), range(5), "only 0 and 255"),
        (compressed(encoded(mask(1), "JPEG")), range(5), "JPEG"),
    ],
)
def test_labels_that_cannot_be_trusted_are_refused(tmp_path, label, stamps, cause):
    with pytest.raises(ConfsegError, match=cause):
        list(labelled_frames(with_label_topic(tmp_path, [label], stamps), CLASSES))
