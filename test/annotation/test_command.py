"""`confseg annotate`, from frames to a model-labelled dataset."""

import numpy as np
import pytest

from confseg_ros.annotation.labels import OBJECT
from confseg_ros.arrays import CLASSES
from confseg_ros.io.dataset import open_dataset
from confseg_ros.io.pictures import read_picture, write_picture
from confseg_ros.io.video import write_video
from test.annotation.street import street


@pytest.fixture
def out(tmp_path):
    return tmp_path / "drafts"


@pytest.fixture
def annotate(confseg, tiny_sam, tiny_detector, frames, out):
    def call(*options, source=frames):
        detector = () if "--boxes" in options else ("--detector", tiny_detector)
        return confseg("annotate", source, "--out", out, "--sam", tiny_sam, *detector, *options)

    return call


def test_frames_become_a_model_labelled_dataset_with_sheets(annotate, out):
    assert annotate().status == 0
    dataset = open_dataset(out, CLASSES)
    assert dataset.labels == "model-labelled"
    assert [sample.name for sample in dataset.samples] == ["north/a", "north/b é", "south/c"]
    rgb, label = dataset.samples[2].read()
    np.testing.assert_array_equal(rgb, street(2)[0])
    assert OBJECT in label
    assert read_picture(out / "sheets/0001.jpg").shape == (360, 1920, 3)


def test_yolos_boxes_replace_the_detector(annotate, out, tmp_path):
    write_video(tmp_path / "ride.mp4", [(i * 10**8, street(i)[0]) for i in range(3)])
    (tmp_path / "ride_2.txt").write_text("0 .5 .5 .2 .2 .6")
    assert annotate("--boxes", tmp_path, source=tmp_path / "ride.mp4").status == 0
    found = [OBJECT in sample.read()[1] for sample in open_dataset(out, CLASSES).samples]
    assert found == [False, True, False]


def test_a_stopped_run_is_a_dataset_and_resumes(annotate, out, monkeypatch):
    from confseg_ros.annotation import drafts  # noqa: PLC0415

    def stop_at_second_image(path, picture):
        if path.stem == "b é" and picture.ndim == 3:
            raise KeyboardInterrupt
        write_picture(path, picture)

    with monkeypatch.context() as patch:
        patch.setattr(drafts, "write_picture", stop_at_second_image)
        assert annotate().status == 130
    assert len(open_dataset(out, CLASSES).samples) == 1

    edited = np.zeros((180, 240), np.uint8)
    write_picture(out / "labels/north/a.png", edited)
    assert "3 model-labelled frames, 2 of them new" in annotate().out
    np.testing.assert_array_equal(open_dataset(out, CLASSES).samples[0].read()[1], edited)


def test_two_runs_never_mix(annotate, frames):
    annotate()
    assert "begun with --confidence 0.9, not 0.5" in annotate("--confidence", "0.5").err
    write_picture(frames / "north/a.png", street(9)[0])
    assert "another picture" in annotate().err


def test_a_folder_of_the_users_is_left_alone(annotate, out):
    write_picture(out / "labels/north/a.png", np.zeros((2, 2), np.uint8))
    assert "holds other files" in annotate().err
    assert [path.name for path in out.rglob("*.*")] == ["a.png"]


def test_a_newer_folder_is_refused(annotate, out):
    out.mkdir()
    (out / "annotate.json").write_text('{"format": 2}')
    assert "Upgrade" in annotate().err


def test_a_lost_frame_makes_the_status_non_zero(annotate, frames, out):
    (frames / "north/a.png").write_bytes(b"not a picture")
    assert annotate().status == 1
    assert len(open_dataset(out, CLASSES).samples) == 2
