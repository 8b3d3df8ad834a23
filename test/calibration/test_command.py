import errno
from pathlib import Path

import numpy as np
import pytest

from confseg_ros.io.dataset import write_description, write_sample
from confseg_ros.io.fingerprint import fingerprint
from confseg_ros.model.info import load_model
from confseg_ros.navigation.drift import Reference
from confseg_ros.runtime.agreement import witness_path
from confseg_ros.runtime.certificate import doubts
from confseg_ros.runtime.cpu import cpu_precisions
from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import read_thresholds
from test.calibration.footage import SIZE, frame, write_footage
from test.networks import colour_model
from test.test_parallel import start_cluster


def deployed(model, path, seeds=range(1000, 1100)):
    """Return the doubts, and each class's risk and coverage and the miss rate on these frames."""
    segment = Segmenter(model, path, "cpu")
    results = [(segment(rgb), truth) for rgb, truth in map(frame, seeds)]
    planes = np.array([(masks.label, masks.predicted, truth) for masks, truth in results])
    label, predicted, truth = planes.transpose(1, 0, 2, 3)[:, planes[:, 2] != 255]
    risk = np.array([np.mean(truth[label == c] != c) for c in range(3)])
    coverage = np.array([np.mean(label[predicted == c] == c) for c in range(3)])
    found = doubts(segment.thresholds, runtime=segment.backend.identity, size=SIZE)
    return found, risk, coverage, np.mean(label[truth == 1] == 0)


def certificate_of(path, model):
    return read_thresholds(path, load_model(model)).certificate


def test_the_default_is_certified_and_holds_on_new_frames(calibrate, out, tiny_model):
    result = calibrate("--alpha", "0.08,path=0.05")
    assert result.status == 0
    assert "At most 5% of the pixels accepted as path are wrong" in result.out
    assert "At most 8% of the pixels accepted as object are wrong" in result.out
    assert "At most 5% of true object pixels are accepted as path" in result.out

    found, risk, coverage, miss = deployed(tiny_model, out)
    assert found == []
    assert (risk <= [0.05, 0.08, 0.08]).all()
    assert (coverage > 0.3).all()
    assert miss <= 0.05
    certificate = certificate_of(out, tiny_model)
    assert (certificate.frames, certificate.rides, certificate.other_rides) == (150, 6, True)
    assert certificate.ignored == 0.05
    assert Reference.from_parameters(dict(certificate.drift)).rides == 6


def test_table_9s_options_reach_the_file_and_the_bound_still_holds(calibrate, out, tiny_model):
    options = "--fit-temperature --median --bins --opening 3 --min-area 9 --label-cap 1"
    assert calibrate("--alpha", "0.08", *options.split()).status == 0
    thresholds = read_thresholds(out, load_model(tiny_model))
    assert thresholds.refinement == Refinement(
        median=True, bins=True, opening=3, min_area=9, label_cap=1
    )
    assert 0.5 <= thresholds.temperature < 1  # The colour model is too modest.
    found, risk, coverage, _ = deployed(tiny_model, out)
    assert found == []
    assert (risk <= 0.08).all()
    assert (coverage > 0.3).all()


def test_the_papers_method_spends_all_of_alpha_and_is_uncertified(calibrate, out, tiny_model):
    assert "Nothing is promised" in calibrate("--method", "paper").out
    found, risk, coverage, _ = deployed(tiny_model, out, range(150))
    assert found == ["the thresholds come from the paper's rule, which certifies nothing"]
    assert ((risk > 0.048) & (risk <= 0.05)).all()
    outcomes = certificate_of(out, tiny_model).outcomes
    np.testing.assert_allclose([each.risk for each in outcomes], risk, atol=1e-5)
    np.testing.assert_allclose([each.coverage for each in outcomes], coverage, atol=1e-4)


def test_a_class_that_cannot_be_certified_is_rejected_whole(calibrate, out, tiny_model):
    result = calibrate("--alpha", "object=0.01")
    assert result.status == 0
    assert "object abstains" in result.out
    assert "needs 255" in result.out
    green = np.full((8, 8, 3), (0, 255, 0), np.uint8)
    assert (Segmenter(tiny_model, out, "cpu")(green).label == 255).all()


def test_when_every_class_abstains_the_old_file_stays(calibrate, out, tiny_thresholds):
    out.parent.mkdir()
    out.write_text(tiny_thresholds.read_text())
    result = calibrate("--unit", "ride")
    assert result.status == 1
    assert "Only 5 tested rides" in result.out
    assert "nothing was written" in result.err
    assert list(out.parent.iterdir()) == [out]
    assert out.read_text() == tiny_thresholds.read_text()


def test_enough_rides_certify_by_the_ride(calibrate, tmp_path, out, tiny_model):
    data = write_footage(tmp_path / "rides", frames=120, rides=60)
    result = calibrate("--unit", "ride", "--alpha", "0.1", "--max-miss", "0.1", data=data)
    assert "the 55 rides that were tested" in result.out
    found, risk, _, _ = deployed(tiny_model, out)
    assert found == []
    assert (risk <= 0.1).all()


def test_training_frames_are_left_out(calibrate, tmp_path, out):
    known = [fingerprint(frame(seed)[0]) for seed in range(150)]
    model = colour_model(tmp_path / "some.onnx", trained_on=known[:25])
    assert "Left out 25 frames that the model was trained on" in calibrate(model=model).out
    assert (certificate_of(out, model).frames, certificate_of(out, model).rides) == (125, 5)

    result = calibrate(model=colour_model(tmp_path / "all.onnx", trained_on=known))
    assert result.status == 1
    assert "trained on all 150" in result.err


def test_a_ride_that_the_model_has_partly_seen_says_nothing_of_new_rides(calibrate, tmp_path, out):
    known = [fingerprint(frame(seed)[0]) for seed in range(0, 150, 25)]  # One of each ride.
    model = colour_model(tmp_path / "one.onnx", trained_on=known[:1])
    assert "trained on other frames of 1 of these" in calibrate(model=model).out
    assert not certificate_of(out, model).other_rides
    assert "Counted 125 frames from 5 rides" in calibrate("--unit", "ride", model=model).out

    model = colour_model(tmp_path / "all.onnx", trained_on=known)
    assert "part of every one of these rides" in calibrate("--unit", "ride", model=model).err


def test_copies_of_a_few_frames_certify_nothing(calibrate, tmp_path):
    for index in range(100):
        write_sample(tmp_path / "copies", f"ride{index // 10}", f"{index}", *frame(index % 10))
    result = calibrate("--alpha", "0.1", data=tmp_path / "copies")
    assert result.status == 1
    assert "Left out 90 copied frames" in result.out


def test_weak_footage_is_marked_so_that_the_node_doubts_it(calibrate, tmp_path, out, tiny_model):
    data = write_footage(tmp_path / "weak", frames=80, rides=2)
    write_sample(data, "ride0", "large", *(np.repeat(each, 2, axis=0) for each in frame(0)))
    write_description(data, labels="model-labelled")
    out.parent.mkdir()
    witness_path(out).write_bytes(b"an earlier run's")
    result = calibrate("--alpha", "0.15", "--others-footage", data=data)
    assert "Anything about other rides" in result.out
    assert list(out.parent.iterdir()) == [out]
    found = " ".join(deployed(tiny_model, out, range(3))[0])
    assert all(word in found for word in ("other people's", "model-labelled", "mixed"))


def test_workers_write_the_same_files_as_one_process(calibrate, out, tmp_path):
    def files(*options):
        assert calibrate(*options).status == 0
        return {path.name: path.read_bytes() for path in out.parent.iterdir()}

    alone = files()
    assert files("--jobs", 2) == alone
    with start_cluster(tmp_path, workers=2) as cluster:
        assert files("--cluster", cluster.address) == alone


@pytest.mark.skipif("bf16" not in cpu_precisions(), reason="this CPU has one precision")
def test_two_precisions_are_certified_at_once(calibrate, out, tiny_model):
    calibrate("--precision", "bf16", "--also-precision", "fp32")
    for precision in ("bf16", "fp32"):
        segment = Segmenter(tiny_model, out, "cpu", precision=precision)
        assert doubts(segment.thresholds, runtime=segment.backend.identity, size=SIZE) == []


def test_other_class_names_need_the_miss_bound_spelt_out(calibrate, tmp_path):
    model = colour_model(tmp_path / "m.onnx", classes=("road", "<b>x</b>", "sky"))
    assert "see --max-miss" in calibrate(model=model).out
    result = calibrate("--drivable", "road", "--obstacles", "<b>x</b>", model=model)
    assert "true <b>x</b> pixels are accepted as road" in result.out
    assert "needs --drivable and --obstacles" in calibrate("--max-miss", "0.1", model=model).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--alpha 5", "--alpha is 5. Give a share between 0 and 1"),
        ("--alpha nan", "--alpha is nan"),
        ("--alpha 5%", "--alpha 5% is not understood"),
        ("--alpha 0,05", "--alpha 0,05 is not understood"),
        ("--alpha road=0.1", "'road', and the model's classes are path, object, background"),
        ("--delta 0", "--delta is 0"),
        ("--max-miss 0", "--max-miss is 0"),
        ("--drivable object", "both drivable and an obstacle"),
        ("--opening 2", "odd number"),
        ("--min-support 5000", "needs --method paper"),
        ("--method paper --max-miss 0.1", "need --method certified"),
    ],
)
def test_a_wrong_option_gets_one_message(calibrate, out, options, cause):
    result = calibrate(*options.split())
    assert result.status == 1
    assert cause in result.err
    assert not out.parent.exists()


@pytest.mark.parametrize("full_at", ["thresholds.yaml", "thresholds.witness.npz"])
def test_a_full_disk_leaves_the_old_thresholds_and_their_witness(
    calibrate, out, monkeypatch, full_at
):
    def write_bytes(path, data):
        if path.name != full_at:
            return write(path, data)
        write(path, data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    calibrate()
    before, write = {path: path.read_bytes() for path in out.parent.iterdir()}, Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert f"No space left on device: '{out.parent / full_at}'" in calibrate("--alpha", "0.1").err
    assert {path: path.read_bytes() for path in out.parent.iterdir()} == before


def test_a_file_that_holds_other_settings_is_not_replaced(calibrate, out, tiny_thresholds):
    out.parent.mkdir()
    out.write_text(text := tiny_thresholds.read_text() + "    mount.height: 1.1\n")
    assert "not just a thresholds file" in calibrate().err
    assert out.read_text() == text


@pytest.mark.parametrize("frames", [1, 2])
def test_a_tiny_dataset_fails_cleanly(calibrate, tmp_path, frames):
    result = calibrate(data=write_footage(tmp_path / "tiny", frames, rides=1))
    assert result.status == 1
    assert "Label more frames" in result.out
