import numpy as np
import pytest

from confseg_ros.model.info import load_model
from test.export.sources import assert_gives, imagenet, labels, logits, save


def test_cityscapes_merges_into_the_three_classes(export, source, out):
    save(source, count=19)
    assert export("--merge", "cityscapes").status == 0
    assert load_model(out).info.classes == ("path", "object", "background")
    z = logits(imagenet(), 19)
    assert_gives(out, np.stack([z[:2].max(0), z[11:].max(0), z[2:11].max(0)]))
    np.testing.assert_array_equal(labels(out), np.array([0] * 2 + [2] * 9 + [1] * 8)[z.argmax(0)])


def test_a_class_named_as_the_datasets_keeps_its_own(export, source):
    save(source, count=19)
    result = export("--merge", "cityscapes", "--classes", "path,person,object,background")
    assert "person: 11\n" in result.out
    assert "object: 12, 13," in result.out


def test_a_class_left_out_of_the_mapping_takes_the_rest(export, source, out, tmp_path):
    save(source, count=6)
    (tmp_path / "merge.yaml").write_text("mapping: {floor: [4, 1], ignore: [0]}")
    assert export("--merge", tmp_path / "merge.yaml", "--classes", "other,floor").status == 0
    z = logits(imagenet(), 6)
    assert_gives(out, np.stack([z[[2, 3, 5]].max(0), z[[1, 4]].max(0)]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mapping: {path: [0], object: [1], background: [2]}", "says nothing of 3"),
        ("mapping: {path: [0], object: [6]}", "the id 6"),
        ("mapping: {path: [0]}", "to object, background"),
        ("mapping: {path: [0], tree: [1]}", "tree"),
        ("note: nothing", "must list the network's ids"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused(export, source, tmp_path, text, cause):
    save(source, count=6)
    (tmp_path / "merge.yaml").write_text(text)
    assert cause in export("--merge", tmp_path / "merge.yaml").err


@pytest.mark.parametrize(("count", "cause"), [(12, "the id 18"), (150, "says nothing of 131")])
def test_another_datasets_network_is_not_taken_for_cityscapes(export, source, count, cause):
    save(source, count=count)
    assert cause in export("--merge", "cityscapes").err
