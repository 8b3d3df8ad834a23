import pytest
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.annotation.boxes import ROAD_USERS, Box, read_yolo
from confseg_ros.errors import ConfsegError
from confseg_ros.io.schemes import COCO_OBJECTS
from confseg_ros.io.sources import open_source
from confseg_ros.io.video import write_video
from test.annotation.street import street

CAR = "2 0.5 0.25 0.5 0.25"
CORNERS = (0.25, 0.125, 0.75, 0.375)


@pytest.fixture
def read(tmp_path, frames):
    def call(files, objects=(), source=frames):
        for name, text in files.items():
            path = tmp_path / "boxes" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_yolo(tmp_path / "boxes", open_source(source), objects)

    return call


def test_files_are_found_with_or_without_their_ride(read):
    boxes = read(
        {"b é.txt": f"{CAR} 0.4\n9 .5 .5 .1 .1 .9", "south/c.txt": CAR, "classes.txt": "x"}
    )
    assert boxes == {"north/b é": [Box(CORNERS, 0.4)], "south/c": [Box(CORNERS, 1.0)]}


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read({"a.TXT": "\ufeff2.0\t0.5  .25 5e-1 0.25 \r\n\r\n"}) == {
        "north/a": [Box(CORNERS, 1)]
    }


def test_a_videos_frames_count_from_one(read, tmp_path):
    write_video(tmp_path / "my_ride.mp4", [(i * 10**8, street(i)[0]) for i in range(3)])
    assert list(read({"my_ride_1.txt": CAR}, source=tmp_path / "my_ride.mp4")) == ["my_ride_000000"]


@pytest.mark.parametrize(("objects", "count"), [((), 1), (("9",), 2), (("Car", "9"), 3)])
def test_objects_are_chosen_by_name_or_id(read, objects, count):
    assert len(read({"a.txt": f"{CAR}\n" + "9 .5 .5 .1 .1\n" * 2}, objects)["north/a"]) == count


def test_road_users_are_the_objects_of_the_coco_mapping():
    assert set(ROAD_USERS.values()) == COCO_OBJECTS


def test_an_unknown_name_is_refused(read):
    with pytest.raises(ConfsegError, match="no class cra"):
        read({"a.txt": CAR}, ["cra"])


@pytest.mark.parametrize(
    "line", ["2 320 240 50 80", "car .5 .5 .1 .1", "2 0,5 0,5 0,1 0,1", "2 .5 .5", "2 nan 0 0 0"]
)
def test_a_line_that_is_no_box_is_named(read, line):
    with pytest.raises(ConfsegError, match=r"a\.txt, line 2"):
        read({"a.txt": f"{CAR}\n{line}"})


def test_boxes_for_other_frames_are_refused(read):
    with pytest.raises(ConfsegError, match="none of the frames"):
        read({"other.txt": CAR})


def test_one_file_for_two_frames_is_refused(read, frames):
    (frames / "south/c.png").rename(frames / "south/a.png")
    with pytest.raises(ConfsegError, match="any of 2 frames"):
        read({"a.txt": CAR})


@given(st.binary(max_size=30) | st.text("012 .-e\ninfa", max_size=30))
def test_any_file_gives_boxes_or_a_message(read, content):
    try:
        boxes = read({"a.txt": content})["north/a"]
    except ConfsegError:
        return
    assert all(0 <= box.score <= 1 and box.corners[0] <= box.corners[2] for box in boxes)
