import shlex

import numpy as np

from confseg_ros.io.dataset import open_dataset
from confseg_ros.io.pictures import write_picture
from confseg_ros.io.sources import open_source
from confseg_ros.io.sparse import labelled_frames
from test.io.recordings import camera_bag, noise, write_avi

CLASSES = ("path", "object", "background")


def test_a_sample_once_labelled_is_a_dataset_and_sparse_labels_for_its_rides(confseg, tmp_path):
    rides = [
        camera_bag(tmp_path / "monday", [noise(seed) for seed in range(10)]),
        write_avi(tmp_path / "tuesday.avi", [noise(seed) for seed in range(10, 20)]),
    ]
    out = tmp_path / "dataset"
    assert confseg("sample", *rides, "--out", out, "--frames", 12).status == 0
    for path in out.glob("images/*/*.png"):
        write_picture(out / "labels" / path.parent.name / path.name, np.ones((24, 32), np.uint8))

    samples = open_dataset(out, CLASSES).samples
    frames = labelled_frames(open_source(rides), CLASSES, folder=out)
    labelled = [frame for frame in frames if frame.label is not None]
    assert {sample.ride for sample in samples} == {"monday", "tuesday"}
    assert len(samples) == 12
    assert np.array_equal([s.read()[0] for s in samples], [frame.rgb for frame in labelled])

    again = confseg("sample", *rides, "--out", out, "--seed", 1)
    assert again.status == 1
    assert open_dataset(out, CLASSES).samples == samples


def test_asking_for_more_frames_than_there_are_takes_them_all(confseg, tmp_path):
    bag = camera_bag(tmp_path / "ride", [noise(0), noise(1)])
    assert "Drew 2 of 2" in confseg("sample", bag, "--out", tmp_path / "out").out
    assert "at least 1" in confseg("sample", bag, "--out", tmp_path / "out", "--frames", 0).err


def test_the_next_command_can_be_pasted(confseg, tmp_path):
    result = confseg("sample", camera_bag(tmp_path / "ride", [noise(0)]), "--out", tmp_path / "a b")
    assert str(tmp_path / "a b") in shlex.split(result.out.splitlines()[-1])
