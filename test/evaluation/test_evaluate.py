import errno
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from confseg_ros import Segmenter
from confseg_ros.evaluation.evaluate import evaluate as evaluate_footage
from confseg_ros.evaluation.footage import Footage
from confseg_ros.io.dataset import write_description, write_sample
from confseg_ros.io.fingerprint import fingerprint
from confseg_ros.io.frames import Frame
from confseg_ros.io.pictures import write_picture
from confseg_ros.parallel.pool import Pool
from test.evaluation.footage import bands, murky, write_dataset
from test.io.recordings import camera_bag, image, noise, write_avi, write_bag
from test.networks import CLASSES, colour_model, constant_model

GREY = np.full((48, 64, 3), 90, np.uint8)


def test_without_labels_the_report_shows_where_the_model_was_unsure(evaluate, tmp_path):
    clear = bands()[0]
    first = camera_bag(tmp_path / "first", [clear] * 3 + [GREY] + [clear] * 2)
    second = write_avi(tmp_path / "second.avi", [clear] * 2)
    result = evaluate(first, second)
    report = result.report
    assert (result.status, report["frames"], report["verdict"]) == (0, 8, None)
    assert "pixel_accuracy" not in report
    assert report["timeline"]["rejected"][:6] == [0, 0, 0, 1, 0, 0]
    assert report["rides"]["first"]["rejected"] == pytest.approx(1 / 6)
    assert report["rides"]["second"]["frames"] == 2
    worst = report["worst_frames"][0]
    assert (worst["name"], worst["stamp_ns"] // 10**9) == ("first_000003", 4)
    assert 0 < report["latency_ms"]["median"] <= report["latency_ms"]["max"]


def test_sparse_labels_give_a_datasets_figures(evaluate, tmp_path):
    frames = [murky(seed) for seed in range(6)]
    expected = evaluate(write_dataset(tmp_path / "data", frames[1::3])).report
    for index in (1, 4):
        write_picture(tmp_path / "masks" / f"ride_{index:06d}.png", frames[index][1])
    topics = {
        "/camera": [image(rgb, stamp_ns=n + 1) for n, (rgb, _) in enumerate(frames)],
        "/truth": [image(frames[n][1], stamp_ns=n + 1) for n in (1, 4)],
    }
    bag = write_bag(tmp_path / "ride", topics)
    for labels in (("--labels", tmp_path / "masks"), ("--label-topic", "/truth")):
        report = evaluate(bag, "--topic", "/camera", *labels).report
        assert (report["frames"], report["labelled_frames"]) == (6, 2)
        for key in ("confusion", "ece", "aurc", "uncertainty", "miss"):
            assert report[key] == expected[key]
        labelled = [risk is not None for risk in report["timeline"]["risk"]]
        assert labelled == [False, True, False, False, True, False]


def test_the_bag_of_masks_holds_the_segmenters_masks(
    evaluate, tiny_model, tiny_thresholds, tmp_path
):
    pictures = [noise(seed) for seed in range(3)]
    bag, written = camera_bag(tmp_path / "ride", pictures), tmp_path / "out" / "masks.mcap"
    assert evaluate(bag, "--mcap").status == 0
    with AnyReader([written]) as reader:
        assert len(reader.topics) == 4
        labels = [
            reader.deserialize(data, connection.msgtype)
            for connection, _, data in reader.messages(reader.topics["/confseg/label"].connections)
        ]
    segment = Segmenter(tiny_model, tiny_thresholds, precision="fp32")
    assert [bytes(label.data) for label in labels] == [segment(p).label.tobytes() for p in pictures]
    assert [label.header.stamp.sec for label in labels] == [1, 2, 3]

    evaluate(bag)
    assert not written.exists(), "an earlier run's masks must not stay beside a new report"


def test_a_report_and_a_labelled_sample_among_the_rides_are_no_rides(evaluate, tmp_path):
    camera_bag(tmp_path / "ride", [murky(seed)[0] for seed in range(3)])
    write_sample(tmp_path / "sample", "ride", "ride_000001", *murky(1))
    for _ in range(2):
        result = evaluate(tmp_path, "--labels", tmp_path / "sample", "--mcap")
        assert (result.status, result.report["frames"], result.report["labelled_frames"]) == (
            0,
            3,
            1,
        )


def test_a_bag_cut_short_gives_a_partial_report_and_fails(evaluate, tmp_path):
    bag = camera_bag(tmp_path / "ride", [noise(seed, (320, 240)) for seed in range(12)])
    [file] = bag.glob("*.mcap")
    cut = file.read_bytes()[: file.stat().st_size * 2 // 3]
    file.write_bytes(cut)
    result = evaluate(bag)
    assert (result.status, result.report["partial"]) == (1, True)
    assert 0 < result.report["frames"] < 12
    assert "partial" in result.err
    assert "Some frames were lost" in result.html
    assert file.read_bytes() == cut


def test_a_failed_run_leaves_the_last_report_whole(evaluate, tmp_path):
    good = evaluate(write_dataset(tmp_path / "good", [bands()]))
    blank = write_dataset(tmp_path / "blank", [(GREY, np.full((48, 64), 255, np.uint8))])
    result = evaluate(blank)
    assert result.status == 1
    assert "ignored" in result.err
    assert (result.report, result.html) == (good.report, good.html)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_run_that_stops_between_its_files_leaves_the_last_run_whole(
    evaluate, tmp_path, monkeypatch, fault
):
    def snapshot():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def write_text(path, *arguments, **options):
        if path.name == "report.json":
            raise fault
        return real(path, *arguments, **options)

    evaluate(write_dataset(tmp_path / "first", [bands()]), "--mcap")
    before, real = snapshot(), Path.write_text
    monkeypatch.setattr(Path, "write_text", write_text)
    assert evaluate(write_dataset(tmp_path / "second", [bands(99)])).status in {1, 130}
    assert snapshot() == before


def test_labels_that_were_not_found_do_not_pass_for_unlabelled_footage(evaluate, tmp_path):
    root = write_dataset(tmp_path / "data", [bands()])
    (root / "labels").rename(root / "truth")
    result = evaluate(root, "--mapping", "camvid")
    assert (result.status, result.report) == (1, None)
    assert "has none" in result.err


def test_a_model_with_no_thresholds_yet_is_measured_with_nothing_rejected(evaluate, tmp_path):
    result = evaluate(write_dataset(tmp_path / "data", map(murky, range(3))), thresholds=None)
    report = result.report
    assert (result.status, report["verdict"], report["rejected"]) == (0, "no bound", 0)
    path = report["classes"]["path"]
    assert path["risk"] == pytest.approx(1 - path["precision"])
    assert report["alpha_sweep"][-1]["classes"]["path"]["held_out_risk"] is None


def test_held_out_rides_show_what_the_in_sample_sweep_hides(evaluate, tmp_path):
    root = write_dataset(tmp_path / "data", [bands(0)] * 3 + [bands(150)] * 3, rides=2)
    path = evaluate(root).report["alpha_sweep"][-1]["classes"]["path"]
    assert (path["coverage"], path["risk"]) == (1, pytest.approx(75 / 1024))
    assert (path["held_out_coverage"], path["held_out_risk"]) == (0.5, pytest.approx(150 / 1024))


def test_training_frames_and_unchecked_labels_are_called_out(evaluate, tmp_path):
    frames = [murky(seed) for seed in range(3)]
    root = write_dataset(tmp_path / "data", frames)
    write_description(root, labels="model-labelled")
    model = colour_model(tmp_path / "model.onnx", trained_on=[fingerprint(frames[0][0])])
    result = evaluate(root, model=model)
    for caution in ("trained on 1 of the 3", "labels are model-labelled"):
        assert caution in result.out
        assert caution in result.html


def test_broken_logits_and_absent_classes_still_give_a_report(evaluate, tmp_path):
    logits = np.zeros((3, 48, 64))
    logits[0], logits[1, :12] = 9, np.nan
    model = constant_model(tmp_path / "model.onnx", logits)
    root = write_dataset(tmp_path / "data", [(GREY, np.zeros((48, 64), np.uint8))])
    report = evaluate(root, model=model, thresholds=None).report
    assert report["rejected"] == 0.25
    assert report["classes"]["c2"]["ap"] is None
    assert "miss" not in report


def test_memory_does_not_grow_with_the_pixels_seen(tiny_model, tiny_thresholds):
    pool = Pool(Segmenter(tiny_model, tiny_thresholds, probabilities=True))
    rgb, label = murky(0)

    def peak(count):
        frames = (Frame(f"f{n}", "ride", n, rgb.copy(), label=label.copy()) for n in range(count))
        footage = Footage((), frames, count, [Frame("f", "ride", 0, rgb)], "checked")
        tracemalloc.start()
        try:
            report = evaluate_footage(pool, footage).report
            assert (report["frames"], tuple(report["classes"])) == (count, CLASSES)
            assert len(report["timeline"]["frame"]) <= 400
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(450) - peak(50) < 400 * label.nbytes / 2
