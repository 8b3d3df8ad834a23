import pickle
import shutil
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from confseg_ros.errors import ConfsegError
from confseg_ros.io.dataset import is_dataset, open_dataset, write_description, write_sample
from confseg_ros.io.mapping import Mapping
from confseg_ros.io.masks import MaskFile
from confseg_ros.io.pictures import write_picture
from test.io.recordings import encoded, exif, noise

CLASSES = ("path", "object", "background")
IDS = np.uint8([[0, 1, 2, 255], [2, 2, 1, 0]])
COLOURS = np.uint8([[128, 64, 128], [200, 0, 0], [0, 0, 0], [9, 9, 9]])
LABELMAP = (
    "# label:color_rgb:parts:actions\n"
    "background:0,0,0::\nignore:9,9,9::\nObject:200,0,0::\npath:128,64,128::\n"
)


def dataset(root, mask, *, description=None, folders=("images", "labels"), name="a.png", **options):
    picture = mask if isinstance(mask, Image.Image) else Image.fromarray(mask)
    write_picture(root / folders[0] / name, noise(0, picture.size))
    (root / folders[1] / name).parent.mkdir(parents=True, exist_ok=True)
    picture.save(root / folders[1] / name, **options)
    if description is not None:
        (root / "dataset.yaml").write_bytes(description.encode())
    return root


def label_of(root, classes=CLASSES, **options):
    return open_dataset(root, classes, **options).samples[0].read()[1].tolist()


def with_palette(ids, colours):
    picture = Image.fromarray(ids)
    picture.putpalette(np.resize(colours, (256, 3)).tobytes())
    return picture


@pytest.mark.parametrize(
    "mask",
    [
        IDS,
        IDS.astype(np.uint16),
        with_palette(IDS, COLOURS),
        Image.fromarray(IDS).convert("P"),
        np.dstack([IDS] * 3),
        np.dstack([IDS % 255] * 3 + [np.uint8(IDS != 255) * 255]),
    ],
    ids=["grey", "16-bit", "palette", "grey palette", "grey as RGB", "transparent where ignored"],
)
def test_every_png_form_gives_the_stored_ids(tmp_path, mask):
    assert label_of(dataset(tmp_path, mask)) == IDS.tolist()


@pytest.mark.parametrize("mask", [COLOURS[IDS % 252], with_palette(IDS % 252, COLOURS)])
@pytest.mark.parametrize("images", ["JPEGImages", "images"])
def test_cvat_masks_go_through_their_labelmap(tmp_path, mask, images):
    dataset(tmp_path, mask, folders=(images, "SegmentationClass"))
    (tmp_path / "labels").mkdir()
    (tmp_path / "labelmap.txt").write_bytes(LABELMAP.replace("\n", "\r\n").encode("utf-8-sig"))
    assert label_of(tmp_path) == IDS.tolist()


def test_cvat_labels_that_the_model_lacks_must_be_assigned(tmp_path):
    dataset(tmp_path, COLOURS[IDS % 252])
    (tmp_path / "labelmap.txt").write_text(LABELMAP.replace("Object", "Parked car"))
    with pytest.raises(ConfsegError, match=r"labels Parked car.*dataset\.yaml"):
        label_of(tmp_path)
    (tmp_path / "dataset.yaml").write_text("mapping: {object: [parked car]}")
    assert label_of(tmp_path) == IDS.tolist()


def test_drafts_exported_from_cvat_do_not_count_as_checked(tmp_path):
    dataset(tmp_path, COLOURS[IDS % 252], description="format: 1")
    (tmp_path / "labelmap.txt").write_text(LABELMAP.replace("ignore", "unsure"))
    assert open_dataset(tmp_path, CLASSES).labels == "model-labelled"
    (tmp_path / "dataset.yaml").write_text("labels: checked")
    assert open_dataset(tmp_path, CLASSES).labels == "checked"


def test_a_colour_is_matched_exactly(tmp_path):
    description = 'mapping: {path: ["#804080"], object: ["#C80000"]}'
    assert label_of(dataset(tmp_path, COLOURS[None, :2], description=description)) == [[0, 1]]
    with pytest.raises(ConfsegError, match=r"a\.png: holds #814181"):
        label_of(dataset(tmp_path, COLOURS[None, :2] + 1))


@pytest.mark.parametrize(
    ("mapping", "stored", "expected"),
    [
        ("camvid", range(12), [2, 2, 2, 0, 0, 2, 2, 2, 1, 1, 1, 255]),
        ("lums", range(5), [2, 1, 0, 0, 0]),
        ("cityscapes", [0, 7, 8, 9, 11, 23, 24, 26, 33], [255, 0, 0, 255, 2, 2, 1, 1, 1]),
        ("cityscapes-train-ids", [0, 1, 2, 10, 11, 18, 255], [0, 0, 2, 2, 1, 1, 255]),
    ],
)
def test_built_in_mappings(tmp_path, mapping, stored, expected):
    dataset(tmp_path, np.uint8([stored]))
    assert label_of(tmp_path, mapping=mapping) == [expected]
    (tmp_path / "dataset.yaml").write_text(f"mapping: {mapping}")
    assert label_of(tmp_path) == [expected]


def test_a_label_goes_to_the_models_class_of_its_own_name_first(tmp_path):
    classes = ("background", "Traffic Light", "object", "path")
    assert label_of(dataset(tmp_path, np.uint8([[19, 20, 7]])), classes, mapping="cityscapes") == [
        [1, 0, 3]
    ]


def test_cityscapes_is_read_as_it_is_distributed(tmp_path):
    write_picture(tmp_path / "leftImg8bit/val/bonn/bonn_0_leftImg8bit.png", noise(0, (2, 1)))
    write_picture(tmp_path / "gtFine/val/bonn/bonn_0_gtFine_labelIds.png", np.uint8([[7, 26]]))
    write_picture(tmp_path / "gtFine/val/bonn/bonn_0_gtFine_color.png", noise(0, (2, 1)))
    assert label_of(tmp_path) == [[0, 1]]
    assert open_dataset(tmp_path, CLASSES).samples[0].ride == "val/bonn"


def test_an_untidy_dataset_reads_as_a_clean_one(tmp_path):
    for image, mask in [
        ("frame10.JPG", "frame10.png"),
        ("frame9.jpeg", "frame9.PNG"),
        ("é 1.png", "e\u0301 1.png"),
    ]:
        write_picture(tmp_path / "images/my ride" / image, noise(0, (4, 2)))
        write_picture(tmp_path / "labels/my ride" / mask, IDS)
    for junk in ("images/.DS_Store", "images/my ride/Thumbs.db", "labels/my ride/._frame9.png"):
        (tmp_path / junk).write_text("junk")
    samples = open_dataset(tmp_path, CLASSES).samples
    assert [sample.name for sample in samples] == [
        "my ride/frame9",
        "my ride/frame10",
        "my ride/é 1",
    ]
    assert {sample.ride for sample in samples} == {"my ride"}


def test_image_and_mask_are_each_turned_by_their_own_exif_tag(tmp_path):
    dataset(tmp_path, IDS, exif=exif(6))
    Image.fromarray(noise(0, (4, 2))).save(tmp_path / "images/a.png", exif=exif(6))
    rgb, label = open_dataset(tmp_path, CLASSES).samples[0].read()
    assert np.array_equal(rgb, np.rot90(noise(0, (4, 2)), -1))
    assert np.array_equal(label, np.rot90(IDS, -1))
    write_picture(tmp_path / "labels/a.png", label)
    assert label_of(tmp_path) == label.tolist()


def test_every_faulty_file_is_listed_at_once(tmp_path):
    dataset(tmp_path, IDS, name="good.png")
    dataset(tmp_path, IDS, name="lossy.jpg")
    dataset(tmp_path, IDS, name="disguised.png", format="JPEG")
    dataset(tmp_path, np.uint8([[0, 7]]), name="stray.png")
    dataset(tmp_path, np.uint16([[0, 257]]), name="wide.png")
    dataset(tmp_path, IDS, name="small.png")
    write_picture(tmp_path / "images/small.png", noise(0, (8, 4)))
    with pytest.raises(ConfsegError) as refusal:
        open_dataset(tmp_path, CLASSES)
    for fault in (
        "5 of 6",
        "lossy.jpg: JPEG",
        "disguised.png: JPEG",
        "stray.png: holds 7",
        "wide.png: holds 257",
        "small.png: the mask is 4x2, but its image is 8x4",
    ):
        assert fault in str(refusal.value)


def test_a_mask_in_another_folder_is_found_only_if_its_name_is_unambiguous(tmp_path):
    write_picture(tmp_path / "images/monday/a.png", noise(0, (4, 2)))
    write_picture(tmp_path / "labels/a.png", IDS)
    assert label_of(tmp_path) == IDS.tolist()
    write_picture(tmp_path / "images/tuesday/a.png", noise(1, (4, 2)))
    with pytest.raises(ConfsegError, match="no mask"):
        label_of(tmp_path)


def test_another_rides_mask_is_not_this_frames(tmp_path):
    write_picture(tmp_path / "images/monday/a.png", noise(0, (4, 2)))
    write_picture(tmp_path / "labels/tuesday/a.png", IDS)
    with pytest.raises(ConfsegError, match="no mask"):
        label_of(tmp_path)


def test_masks_whose_ids_would_be_misread_are_refused(tmp_path):
    dataset(tmp_path, with_palette(np.uint8([[0, 1]]), np.uint8([[2] * 3, [0] * 3])))
    with pytest.raises(ConfsegError, match=r"indices \[0, 1\] stand for the greys \[2, 0\]"):
        label_of(tmp_path)
    cv2.imwrite(str(tmp_path / "labels/a.png"), np.full((1, 2, 3), 2, np.uint16))
    with pytest.raises(ConfsegError, match="16-bit colour"):
        label_of(tmp_path)


@pytest.mark.parametrize("name", ["dataset.yml", "Dataset.yaml", "dataset.yaml.txt"])
def test_a_misnamed_description_is_not_passed_over(tmp_path, name):
    (dataset(tmp_path, IDS) / name).write_text("classes: [background, path, object]")
    with pytest.raises(ConfsegError, match=f"{name} would not be read"):
        label_of(tmp_path)


def test_a_dataset_that_names_its_ids_keeps_them_beside_a_public_one(tmp_path):
    write_description(dataset(tmp_path, IDS), labels="checked", classes=CLASSES)
    assert label_of(tmp_path, mapping="camvid") == IDS.tolist()


def test_an_image_without_a_mask_is_refused(tmp_path):
    write_picture(dataset(tmp_path, IDS) / "images/lonely.png", noise(0))
    with pytest.raises(ConfsegError, match=r"(?s)no mask.*lonely\.png"):
        open_dataset(tmp_path, CLASSES)


@pytest.mark.parametrize("mask", [np.uint8([[0, 255]]), np.array([[False, True]])])
def test_binary_masks_need_a_mapping(tmp_path, mask):
    with pytest.raises(ConfsegError, match=r"(?s)only 0 and 255.*a\.png"):
        open_dataset(dataset(tmp_path, mask), CLASSES)
    (tmp_path / "dataset.yaml").write_text("mapping: {background: [0], path: [255]}")
    assert label_of(tmp_path) == [[2, 0]]


def test_two_sets_of_labels_are_ambiguous(tmp_path):
    shutil.copytree(dataset(tmp_path, IDS) / "labels", tmp_path / "SegmentationClass")
    with pytest.raises(ConfsegError, match="several sets of labels"):
        open_dataset(tmp_path, CLASSES)


@pytest.mark.parametrize(
    "description",
    [
        "mapping: {path: [3, 10], object: [4]}",
        "\ufeff# ids\r\nformat: 1\r\nmapping:\r\n  Path: 3, 010\r\n  object: 4\r\n",
        "mapping:\n  path:\n    - '3'\n    - 10\n  object:\n    - 4\n",
    ],
)
def test_a_description_may_be_typed_in_many_ways(tmp_path, description):
    assert label_of(dataset(tmp_path, np.uint8([[3, 4, 10]]), description=description)) == [
        [0, 1, 0]
    ]


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("format: 2\nnovelty: 1", "not in format 1"),
        ("maping: camvid", "unknown key 'maping'"),
        ("mapping: kitti", "'kitti' is not one of"),
        ("labels: perfect", "`labels` must be"),
        ("labels: generated\nlabels: checked", "`labels` is given twice"),
        ("mapping: {path: [0], object: [0]}", "0 is both path and object"),
        ("mapping: {pth: [0]}", "labels pth"),
        ("mapping: {path: [road]}", "road"),
        ("mapping:\n  path: #804080", "colours in quotes"),
        ("", "must hold"),
        ("mapping: [", "not valid YAML"),
        pytest.param("#" * 2_000_000, "limit", id="huge"),
    ],
)
def test_a_wrong_description_names_the_cause(tmp_path, description, cause):
    with pytest.raises(ConfsegError, match=cause):
        open_dataset(dataset(tmp_path, IDS, description=description), CLASSES)


def test_written_datasets_open_as_one_with_the_weakest_origin(tmp_path):
    for name, labels in [("a", "checked"), ("b", "model-labelled")]:
        write_sample(tmp_path / name, "ride", "frame", noise(0, (4, 2)), IDS)
        write_description(tmp_path / name, labels=labels, classes=CLASSES)
    both = open_dataset([tmp_path / "a", tmp_path / "b"], CLASSES[::-1])
    assert is_dataset(tmp_path / "a")
    assert not is_dataset(tmp_path / "a/images")
    assert both.labels == "model-labelled"
    assert len({sample.name for sample in both.samples}) == 2
    rgb, label = pickle.loads(pickle.dumps(both.samples[1])).read()  # noqa: S301
    assert np.array_equal(rgb, noise(0, (4, 2)))
    assert label.tolist() == [[2, 1, 0, 255], [0, 0, 1, 2]]


@given(
    table=st.dictionaries(
        st.integers(0, 65_535), st.sampled_from([*CLASSES, "ignore"]), min_size=1
    ),
    seed=st.integers(0, 99),
)
def test_any_mapping_of_any_ids_gives_the_right_label(tmp_path, table, seed):
    stored = np.random.default_rng(seed).choice(list(table), (5, 7))
    lists = {name: [key for key in table if table[key] == name] for name in table.values()}
    dataset(
        tmp_path, stored.astype(np.min_scalar_type(max(table))), description=f"mapping: {lists}"
    )
    ids = {"path": 0, "object": 1, "background": 2, "ignore": 255}
    assert label_of(tmp_path) == [[ids[table[value]] for value in row] for row in stored.tolist()]


WORDS = ["mapping", "classes", "labels", "format", "path", "camvid", "0", "1,2,3", "-", "é", "\0"]
SIGNS = [": ", ":", "\n", "\n  ", "[", "]", "{", "}", ", ", "&a ", "*a", "? ", "#", "'"]


@pytest.mark.parametrize("file", ["dataset.yaml", "labelmap.txt"])
@given(content=st.binary() | st.lists(st.sampled_from(WORDS + SIGNS)).map("".join).map(str.encode))
def test_any_description_gives_labels_or_our_error(tmp_path, file, content):
    (dataset(tmp_path, IDS) / file).write_bytes(content)
    with suppress(ConfsegError):
        assert set(np.ravel(label_of(tmp_path))) <= {0, 1, 2, 255}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["BMP", "TIFF"])
def test_a_mask_with_any_byte_of_its_header_zeroed_gives_a_label_or_our_error(tmp_path, kind):
    whole = encoded(IDS, kind)
    mask = MaskFile(tmp_path / "a.png", Mapping({str(value): value for value in range(256)}))
    for position in range(130):
        mask.path.write_bytes(whole[:position] + b"\0" + whole[position + 1 :])
        with suppress(ConfsegError):
            assert mask.read((4, 2)).shape == (2, 4)


@pytest.mark.filterwarnings("ignore")
@given(position=st.integers(0, 99), junk=st.binary(max_size=4), cut=st.booleans())
def test_a_damaged_mask_gives_the_right_label_or_our_error(tmp_path, position, junk, cut):
    path = dataset(tmp_path, IDS) / "labels/a.png"
    whole = path.read_bytes()
    path.write_bytes(whole[:position] + junk + (b"" if cut else whole[position + len(junk) :]))
    with suppress(ConfsegError):
        assert label_of(tmp_path) == IDS.tolist()
