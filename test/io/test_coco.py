import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.errors import ConfsegError
from confseg_ros.io.coco import Instances
from confseg_ros.io.dataset import open_dataset
from confseg_ros.io.pictures import write_picture
from test.io.recordings import noise

rle = pytest.importorskip("pycocotools.mask")

PAPER = ("background", "person", "car", "bus")
STREET = ("path", "object", "background")
CATEGORIES = {"person": 1, "car": 3, "bus": 6, "truck": 8, "bench": 15}


def columns(category, left, right, **fields):
    """An instance that covers whole columns of an 8 x 2 image."""
    return {
        "image_id": 7,
        "category_id": CATEGORIES[category],
        "segmentation": [[left, 0, right, 0, right, 2, left, 2]],
        "area": 2 * (right - left),
        **fields,
    }


def first_row(root, annotations, classes=PAPER, *, file="instances.json", images="images"):
    content = {
        "images": [{"id": 7, "file_name": "a.png", "width": 8, "height": 2}],
        "categories": [{"id": key, "name": name} for name, key in CATEGORIES.items()],
        "annotations": annotations,
    }
    write_picture(root / images / "a.png", noise(0, (8, 2)))
    (root / file).parent.mkdir(exist_ok=True)
    (root / file).write_text(json.dumps(content))
    return open_dataset(root, classes).samples[0].read()[1][0].tolist()


def test_polygons_and_both_kinds_of_run_lengths(tmp_path):
    mask = np.zeros((2, 8), np.uint8, order="F")
    mask[0, 6:] = 1
    packed = {"size": [2, 8], "counts": rle.encode(mask)["counts"].decode()}
    annotations = [
        columns("person", 0, 2),
        columns("car", 3, 5, iscrowd=1, segmentation={"size": [2, 8], "counts": [6, 4, 6]}),
        columns("bus", 6, 8, segmentation=packed),
    ]
    assert first_row(tmp_path, annotations) == [1, 1, 0, 2, 2, 0, 3, 3]


@given(
    st.permutations(
        [
            columns("bus", 0, 6),
            columns("person", 1, 2),
            columns("car", 5, 7, iscrowd=1),
            columns("bench", 0, 1),
        ]
    )
)
def test_the_smaller_instance_wins_and_crowds_and_other_things_lose(tmp_path, annotations):
    assert first_row(tmp_path, annotations) == [3, 1, 3, 3, 3, 3, 2, 0]


@given(seed=st.integers(0, 999), share=st.sampled_from([0.01, 0.5, 0.99]))
def test_packed_run_lengths_read_as_pycocotools_wrote_them(tmp_path, seed, share):
    mask = np.asfortranarray(np.random.default_rng(seed).random((40, 50)) < share, np.uint8)
    packed = {"size": [40, 50], "counts": rle.encode(mask)["counts"].decode()}
    assert np.array_equal(Instances(tmp_path, 7, (50, 40), 0, ((1, packed),)).read((50, 40)), mask)


def test_the_higher_score_wins_where_there_are_scores(tmp_path):
    annotations = [columns("bus", 0, 3, score=0.9), columns("person", 2, 4, score=0.5)]
    assert first_row(tmp_path, annotations) == [3, 3, 3, 1, 0, 0, 0, 0]


def test_for_a_street_model_unannotated_pixels_are_ignored(tmp_path):
    annotations = [columns("person", 0, 1), columns("truck", 1, 2), columns("bench", 2, 3)]
    assert first_row(tmp_path, annotations, STREET) == [1, 1, 2, 255, 255, 255, 255, 255]


def test_a_street_model_does_not_take_an_unknown_category_for_background(tmp_path, monkeypatch):
    monkeypatch.setitem(CATEGORIES, "Pedestrian", 99)
    annotations = [columns("Pedestrian", 0, 1)]
    with pytest.raises(ConfsegError, match="labels Pedestrian"):
        first_row(tmp_path, annotations, STREET)
    (tmp_path / "dataset.yaml").write_text("mapping: {object: [pedestrian]}")
    assert first_row(tmp_path, annotations, STREET)[0] == 1


def test_numbers_may_be_text_and_an_area_may_be_null(tmp_path):
    annotations = [columns("car", 0, 1, image_id="7", iscrowd="0", area=None)]
    assert first_row(tmp_path, annotations)[0] == 2


def test_a_description_regroups_categories(tmp_path):
    (tmp_path / "dataset.yaml").write_text("mapping: {car: [truck], ignore: [bench]}")
    assert first_row(tmp_path, [columns("truck", 0, 1), columns("bench", 1, 2)])[:3] == [2, 255, 0]


def test_an_image_listed_twice_is_refused(tmp_path):
    first_row(tmp_path, [columns("car", 0, 1)])
    content = json.loads((tmp_path / "instances.json").read_text())
    content["images"].append({**content["images"][0], "id": 8})
    (tmp_path / "instances.json").write_text(json.dumps(content))
    with pytest.raises(ConfsegError, match="more than once"):
        open_dataset(tmp_path, PAPER)


@pytest.mark.parametrize("images", ["val2017", "images/val2017"])
def test_the_official_and_cvat_layouts(tmp_path, images):
    file = "annotations/instances_val2017.json"
    assert first_row(tmp_path, [columns("car", 0, 1)], file=file, images=images)[0] == 2


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        ([], "boxes alone"),
        ([[0, 0, 1e9, 0, 1, 1]], "far outside"),
        ({"size": [2, 8], "counts": [1, 99]}, "add up"),
        ({"size": [2, 8], "counts": "12"}, "malformed"),
        ({"size": [2, 8], "counts": "o" * 10**6}, "never ends"),
        ({"size": [9, 9], "counts": [81]}, "another size"),
    ],
)
def test_a_malformed_segmentation_names_its_image(tmp_path, segmentation, cause):
    with pytest.raises(ConfsegError, match=f"image 7.*{cause}"):
        first_row(tmp_path, [columns("car", 0, 1, segmentation=segmentation)])


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=7),
    max_leaves=9,
)


@given(
    key=st.sampled_from(["image_id", "category_id", "segmentation", "area", "iscrowd", "score"]),
    value=JSON | st.fixed_dictionaries({"size": st.just([2, 8]), "counts": JSON}),
)
def test_any_annotation_gives_labels_or_our_error(tmp_path, key, value):
    with suppress(ConfsegError):
        annotations = [columns("bus", 2, 5), columns("car", 0, 3, **{key: value})]
        assert set(first_row(tmp_path, annotations)) <= {0, 1, 2, 3}
