"""Only what a person signed off in CVAT comes back as checked."""

import shutil
import zipfile

import numpy as np
import pytest

from confseg_ros.annotation.drafts import Settings, write_drafts
from confseg_ros.annotation.labels import compose
from confseg_ros.annotation.review import prepare_review
from confseg_ros.arrays import CLASSES
from confseg_ros.io.dataset import open_dataset
from confseg_ros.io.pictures import read_picture, write_picture
from confseg_ros.io.sources import open_source
from test.annotation.street import street

# CVAT gives a project's labels colours of its own.
COLOURS = {
    "background": (0, 0, 0),
    "ignore": (9, 9, 9),
    "object": (1, 2, 3),
    "unsure": (200, 0, 7),
    "path": (250, 50, 83),
}
NAMES = np.array(["path", "object", "background", "unsure", "ignore"])
DRAFT = compose(street()[0], **street()[1])
UNTOUCHED = np.where(DRAFT == 255, 3, DRAFT)
CORRECTED = np.where(DRAFT == 255, 0, DRAFT)


@pytest.fixture
def drafts(tmp_path, frames):
    root = tmp_path / "drafts"
    write_drafts(root, open_source(frames), lambda _: DRAFT, Settings("d", None, "s", [], 0.9))
    prepare_review(root)
    return root


@pytest.fixture
def take(confseg, drafts, tmp_path):
    def call(*exports, out=tmp_path / "checked"):
        options = [word for export in exports for word in ("--corrected", export)]
        return confseg("annotate", drafts, *options, "--out", out)

    return call


def cvat_export(folder, masks):
    for name, label in masks.items():
        colours = np.array([COLOURS[name] for name in NAMES], np.uint8)
        write_picture(folder / "SegmentationClass" / f"{name}.png", colours[label])
    lines = [f"{name}:{r},{g},{b}::" for name, (r, g, b) in COLOURS.items()]
    (folder / "labelmap.txt").write_text("\n".join(["# label:color_rgb:parts:actions", *lines]))
    return shutil.make_archive(folder, "zip", folder)


def test_the_archive_holds_the_drafts_and_does_not_pass_for_checked(drafts, tmp_path):
    shutil.unpack_archive(drafts / "cvat.zip", tmp_path / "sent")
    listed = (tmp_path / "sent/ImageSets/Segmentation/default.txt").read_text().splitlines()
    assert listed == ["north/a", "north/b é", "south/c"]
    sent = open_dataset(tmp_path / "sent", CLASSES)
    assert sent.labels == "model-labelled"
    rgb, label = sent.samples[1].read()
    np.testing.assert_array_equal(rgb, street(1)[0])
    np.testing.assert_array_equal(label[5:], DRAFT[5:])
    shapes = read_picture(tmp_path / "sent/SegmentationObject/north/a.png")[..., 0]
    np.testing.assert_array_equal(shapes == 0, label == 2)


def test_corrections_come_back_but_earn_no_trust_while_a_frame_is_put_off(take, tmp_path):
    bonnet = CORRECTED.copy()
    bonnet[-10:] = 4
    masks = {"north/a": UNTOUCHED, "north/b é": bonnet, "south/c": np.full_like(DRAFT, 2)}
    result = take(cvat_export(tmp_path / "export", masks))
    assert "the other 2 are signed off" in result.out
    dataset = open_dataset(tmp_path / "checked", CLASSES)
    assert dataset.labels == "model-labelled"
    untouched, sample, unpainted = dataset.samples
    np.testing.assert_array_equal([untouched.read()[1], unpainted.read()[1]], [DRAFT, DRAFT])
    assert (sample.name, sample.ride) == ("north/b é", "north")
    rgb, label = sample.read()
    np.testing.assert_array_equal(rgb, street(1)[0])
    np.testing.assert_array_equal(label, np.where(bonnet == 4, 255, bonnet))


def test_several_peoples_exports_add_up_to_a_checked_dataset(take, tmp_path):
    first = cvat_export(tmp_path / "one", {"north/a": CORRECTED, "south/c": UNTOUCHED})
    cvat_export(
        tmp_path / "two", {"north/a": UNTOUCHED, "north/b é": CORRECTED, "south/c": CORRECTED}
    )
    assert "until the other 2" in take(first).out
    assert "Wrote 3 checked frames" in take(first, tmp_path / "two").out
    dataset = open_dataset(tmp_path / "checked", CLASSES)
    assert dataset.labels == "checked"
    np.testing.assert_array_equal([one.read()[1] for one in dataset.samples], [CORRECTED] * 3)


def test_a_draft_with_nothing_unsure_still_needs_signing_off(take, drafts):
    write_picture(drafts / "labels/north/a.png", CORRECTED)
    prepare_review(drafts)
    assert "No frame is signed off" in take(drafts / "cvat.zip").err


def test_the_drafts_are_never_replaced(take, drafts, tmp_path):
    assert take(cvat_export(tmp_path / "export", {"north/a": CORRECTED}), out=drafts).status == 1
    assert open_dataset(drafts, CLASSES).labels == "model-labelled"


def test_a_wrong_export_is_refused_with_its_cause(take, drafts, tmp_path):
    assert "no export at" in take(tmp_path / "mistyped.zip").err
    assert not (tmp_path / "checked").exists()
    assert "west/z" in take(cvat_export(tmp_path / "other", {"west/z": CORRECTED})).err
    assert "240x90" in take(cvat_export(tmp_path / "small", {"north/a": CORRECTED[:90]})).err
    assert "not a whole zip" in take(drafts / "dataset.yaml").err
    with zipfile.ZipFile(tmp_path / "xml.zip", "w") as archive:
        archive.writestr("annotations.xml", "<annotations/>")
    assert "Segmentation mask 1.1" in take(tmp_path / "xml.zip").err
