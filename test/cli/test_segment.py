import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from PIL import Image

from confseg_ros import Segmenter
from confseg_ros.errors import ConfsegError
from confseg_ros.io import results
from confseg_ros.io.drawing import PALETTE
from confseg_ros.io.pictures import write_picture
from confseg_ros.io.sources import open_source
from test.io.recordings import camera_bag, noise, write_avi

PICTURES = [noise(seed, size) for seed, size in enumerate([(64, 48), (31, 57), (64, 48)])]


@pytest.fixture
def segment(confseg, tiny_model, tiny_thresholds):
    return partial(confseg, "segment", "--model", tiny_model, "--thresholds", tiny_thresholds)


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.png"))


def test_a_bag_gives_the_segmenters_masks_at_each_frames_size(
    segment, tmp_path, tiny_model, tiny_thresholds
):
    result = segment(
        camera_bag(tmp_path / "ride", PICTURES), "--out", tmp_path / "out", "--overlay"
    )
    assert (result.status, result.err) == (0, "")
    assert "3 frames" in result.out
    for index, masks in enumerate(map(Segmenter(tiny_model, tiny_thresholds), PICTURES)):
        for name in ("label", "uncertainty", "reject"):
            with Image.open(tmp_path / "out" / name / f"ride_{index:06d}.png") as written:
                assert np.array_equal(written, getattr(masks, name))
    assert len(list(open_source(tmp_path / "out/overlay.mp4"))) == 3


def test_the_video_shows_each_frame_under_its_labels_in_order(segment, tmp_path):
    colours = np.uint8([(230, 20, 20), (20, 230, 20), (20, 20, 230)] * 4)
    bag = camera_bag(tmp_path / "ride", [np.tile(colour, (48, 64, 1)) for colour in colours])
    assert segment(bag, "--out", tmp_path / "out", "--overlay").status == 0
    shown = [frame.rgb[24, 32] for frame in open_source(tmp_path / "out/overlay.mp4")]
    np.testing.assert_allclose(shown, 0.55 * colours + 0.45 * PALETTE[[0, 1, 2] * 4], atol=12)


def test_a_second_run_replaces_the_first_whole(segment, tmp_path):
    video, out = write_avi(tmp_path / "ride.avi", PICTURES[::2]), tmp_path / "out"
    write_picture(tmp_path / "photo.v2.jpg", PICTURES[1])
    assert segment(video, "--out", out, "--overlay").status == 0
    assert names(out / "label") == ["ride_000000.png", "ride_000001.png"]
    assert segment(tmp_path / "photo.v2.jpg", "--out", out).status == 0
    assert names(out) == ["label/photo.v2.png", "reject/photo.v2.png", "uncertainty/photo.v2.png"]
    assert not (out / "overlay.mp4").exists()


@pytest.mark.parametrize("inside", [".", "out"])
def test_output_inside_the_input_is_not_taken_for_frames(segment, tmp_path, inside):
    write_picture(tmp_path / "ride/a.png", PICTURES[0])
    for _ in range(2):
        result = segment(tmp_path, "--out", tmp_path / inside, "--overlay")
        assert (result.status, result.err) == (0, "")
        assert names(tmp_path / inside / "label") == ["ride/a.png"]


def test_a_bag_cut_short_gives_its_masks_and_a_failing_status(segment, tmp_path):
    file = camera_bag(tmp_path / "ride", PICTURES) / "ride.mcap"
    os.truncate(file, file.read_bytes().index(PICTURES[2].tobytes()))
    result = segment(file.parent, "--out", tmp_path / "out")
    assert result.status == 1
    assert "partial" in result.err
    assert len(names(tmp_path / "out/label")) == 2


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_ended_leaves_the_last_one_whole(segment, tmp_path, ending):
    for name in ("a", "b"):
        write_picture(tmp_path / f"ride/{name}.png", PICTURES[0])
    out = tmp_path / "out"
    assert segment(tmp_path / "ride/b.png", "--out", out).status == 0
    os.mkfifo(tmp_path / "ride/c.png")  # The run waits here until the test opens it.
    command = [*segment.args, tmp_path / "ride", "--out", out]
    with subprocess.Popen([sys.executable, "-m", "confseg_ros", *command]) as process:
        while not list(out.glob(".partial-*/label/a.png")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(ending)
        while process.poll() is None:
            os.close(os.open(tmp_path / "ride/c.png", os.O_RDWR))
            time.sleep(0.05)
    assert process.returncode
    assert bool(list(out.glob(".partial-*"))) == (ending == signal.SIGKILL)
    assert names(out / "label") == names(out / "reject") == ["b.png"]
    assert segment(tmp_path / "ride/a.png", "--out", out).status == 0


def test_a_run_that_fails_leaves_the_last_one_whole(tmp_path, tiny_model, tiny_thresholds):
    segmenter = Segmenter(tiny_model, tiny_thresholds)
    pairs = [(f, segmenter(f.rgb)) for f in open_source(camera_bag(tmp_path / "ride", PICTURES))]
    results.write_results(tmp_path / "out", pairs[:1], video=False)

    def failing():
        yield from pairs
        raise ConfsegError("the GPU is gone")

    with pytest.raises(ConfsegError, match="GPU"):
        results.write_results(tmp_path / "out", failing(), video=True)
    assert names(tmp_path / "out") == [
        f"{m}/ride_000000.png" for m in ("label", "reject", "uncertainty")
    ]


def test_ctrl_c_in_the_video_waits_for_the_masks_being_written(segment, tmp_path, monkeypatch):
    def slowly(path, mask):
        time.sleep(0 if path.stem == "ride_000000" else 0.1)
        write_picture(path, mask)

    def interrupted(_path, pictures):
        next(pictures)
        raise KeyboardInterrupt

    monkeypatch.setattr(results, "write_picture", slowly)
    monkeypatch.setattr(results, "write_video", interrupted)
    bag = camera_bag(tmp_path / "ride", PICTURES)
    assert segment(bag, "--out", tmp_path / "out", "--overlay").status == 130
    time.sleep(0.5)
    assert not list(tmp_path.glob("out/.partial-*"))
