import os
import shutil
import sqlite3
import struct
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader

from confseg_ros.errors import ConfsegError
from confseg_ros.io.bags.reader import typestore
from confseg_ros.io.bags.writer import mask_bag
from confseg_ros.io.sources import open_source
from test.io.recordings import ROS1, camera_bag, compressed, encoded, image, noise, text, write_bag

PICTURES = [noise(seed, (96, 64)) for seed in range(30)]
FORMS = [
    ("sqlite3", None),
    ("sqlite3", "file"),
    ("sqlite3", "message"),
    ("mcap", None),
    ("mcap", "file"),
    ("mcap", "message"),
    ("mcap", "storage"),
    ("ros1", None),
    ("ros1", "lz4"),
]


def storage_file(bag):
    return bag if bag.is_file() else next(p for p in bag.iterdir() if p.name != "metadata.yaml")


def assert_whole(path, pictures=PICTURES):
    source = open_source(path)
    assert np.array_equal([frame.rgb for frame in source], pictures)
    assert source.count == len(pictures)
    assert not source.partial
    return source


def split_bag(folder, storage, splits):
    folder.mkdir()
    for index, pictures in enumerate(np.array_split(PICTURES, splits)):
        part = storage_file(camera_bag(folder.parent / f"{index}.bag", pictures, storage=storage))
        part.rename(folder / f"ride_{index}{part.suffix}")
    return folder


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(("storage", "compression"), [*FORMS, ("ros1", "bz2")])
def test_every_container_gives_all_frames_as_a_folder_and_as_the_bare_file(
    tmp_path, storage, compression
):
    bag = camera_bag(tmp_path / "ride.bag", PICTURES, storage=storage, compression=compression)
    source = assert_whole(bag)
    assert source.problems == []
    last = list(source)[-1]
    assert (last.name, last.ride, last.stamp_ns, last.frame_id) == (
        "ride_000029",
        "ride",
        30 * 10**9,
        "optical",
    )
    assert_whole(storage_file(bag))


@pytest.mark.parametrize("storage", ["sqlite3", "mcap", "ros1"])
def test_splits_are_read_in_order_without_metadata(tmp_path, storage):
    assert_whole(split_bag(tmp_path / "ride #2, 50% café?", storage, 12))


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_metadata_that_disagrees_loses_nothing_and_is_reported(tmp_path, storage):
    bag = camera_bag(tmp_path / "ride", PICTURES, storage=storage)
    edit(bag / "metadata.yaml", b"message_count: 30", b"message_count: 7")
    edit(bag / "metadata.yaml", b"sensor_msgs/msg/Image", b"sensor_msgs/Image")
    edit(bag / "metadata.yaml", b"ride.", b"renamed.")
    (problem,) = assert_whole(bag).problems
    assert "declares 7 frames on /camera, but 30 are stored" in problem


@pytest.mark.parametrize("content", [b"", b"\0" * 99, b"rosbag2_bagfile_information:\n  ver"])
def test_metadata_left_broken_by_a_power_loss_loses_nothing(tmp_path, content):
    bag = camera_bag(tmp_path / "ride", PICTURES)
    (bag / "metadata.yaml").write_bytes(content)
    assert_whole(bag)


def test_a_missing_split_makes_the_result_partial(tmp_path):
    bag = camera_bag(tmp_path / "ride", PICTURES)
    edit(bag / "metadata.yaml", b"message_count: 30", b"message_count: 60")
    edit(bag / "metadata.yaml", b"- ride.mcap\n", b"- ride.mcap\n  - ride_1.mcap\n")
    source = open_source(bag)
    assert source.partial
    assert "a split is missing" in source.problems[0]


def test_a_copy_unpacked_by_the_player_is_not_read_twice(tmp_path):
    bag = camera_bag(tmp_path / "a" / "ride", PICTURES, storage="sqlite3", compression="file")
    shutil.copy(camera_bag(tmp_path / "ride", PICTURES, storage="sqlite3") / "ride.db3", bag)
    assert_whole(bag)


def test_a_db3_needs_no_type_definitions(tmp_path):
    bag = camera_bag(tmp_path / "ride", PICTURES, storage="sqlite3")
    with closing(sqlite3.connect(storage_file(bag))) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
    assert_whole(bag)


@pytest.mark.parametrize(
    ("storage", "old", "new"),
    [
        ("sqlite3", b"string data", b"$tring ?!#="),
        ("mcap", b"string data", b"$tring ?!#="),
        ("ros1", b"string data", b"$tring ?!#="),
        ("mcap", b"String\x07\0\0\0ros2msg", b"String\x07\0\0\0unheard"),
    ],
)
def test_another_topics_broken_definition_does_no_harm(tmp_path, storage, old, new):
    bag = camera_bag(tmp_path / "ride.bag", PICTURES, storage=storage)
    edit(storage_file(bag), old, new)
    assert_whole(bag)


@pytest.mark.parametrize("zeros", [0, 50_000])
@pytest.mark.parametrize("storage", ["sqlite3", "mcap", "ros1"])
def test_a_last_split_cut_short_gives_every_readable_frame(tmp_path, storage, zeros):
    bag = split_bag(tmp_path / "ride", storage, 2)
    last = max(bag.iterdir())
    cut = last.read_bytes().index(PICTURES[25][:1].tobytes())
    last.write_bytes(last.read_bytes()[:cut] + bytes(zeros))
    before = {path: path.read_bytes() for path in bag.iterdir()}
    source = open_source(bag)
    frames = [frame.rgb for frame in source]
    assert np.array_equal(frames, PICTURES[:25])
    assert source.partial
    assert f"{last} is cut short" in source.problems[0]
    assert {path: path.read_bytes() for path in bag.iterdir()} == before


@pytest.mark.parametrize(("storage", "compression"), FORMS)
def test_a_compressed_bag_cut_short_gives_the_frames_before_the_cut(tmp_path, storage, compression):
    file = storage_file(
        camera_bag(tmp_path / "ride.bag", PICTURES, storage=storage, compression=compression)
    )
    os.truncate(file, file.stat().st_size * 2 // 3)
    source = open_source(file)
    frames = [frame.rgb for frame in source]
    assert 12 <= len(frames) <= 20
    assert np.array_equal(frames, PICTURES[: len(frames)])
    assert source.partial


def test_a_ros1_bag_that_was_still_recording_gives_its_open_chunk(tmp_path):
    data = bytearray(camera_bag(tmp_path / "x.bag", PICTURES, storage="ros1").read_bytes())
    header = 4117
    length = header + 4 + int.from_bytes(data[header : header + 4], "little")
    data[length : length + 4] = bytes(4)
    active = tmp_path / "ride.bag.active"
    active.write_bytes(data[: data.index(PICTURES[9].tobytes())])
    assert np.array_equal([frame.rgb for frame in open_source(active)], PICTURES[:9])


def test_an_mcap_converted_from_ros1_gives_its_frames(tmp_path):
    def record(opcode, head, *texts, tail=b""):
        body = head + b"".join(struct.pack("<I", len(text)) + text for text in texts) + tail
        return struct.pack("<BQ", opcode, len(body)) + body

    message = image(PICTURES[0], store=ROS1)
    data = bytes(typestore(ROS1).serialize_ros1(message, message.__msgtype__))
    records = (
        record(1, b"", b"ros1", b""),
        record(3, struct.pack("<H", 1), b"sensor_msgs/Image", b"ros1msg", b""),
        record(4, struct.pack("<HH", 1, 1), b"/camera", b"ros1", b""),
        record(5, struct.pack("<H20x", 1), tail=data),
        record(15, bytes(4)),
        record(2, bytes(20)),
    )
    magic = b"\x89MCAP0\r\n"
    (tmp_path / "ride.mcap").write_bytes(magic + b"".join(records) + magic)
    assert_whole(tmp_path / "ride.mcap", PICTURES[:1])


def test_frames_still_in_the_write_ahead_log_are_read(tmp_path):
    file = storage_file(camera_bag(tmp_path / "live", PICTURES[:3], storage="sqlite3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute(
            "INSERT INTO messages SELECT id + 99, topic_id, timestamp + 9e9, data FROM messages"
        )
        bag = shutil.copytree(file.parent, tmp_path / "ride")
    before = {path: path.read_bytes() for path in bag.iterdir()}
    assert_whole(bag, PICTURES[:3] * 2)
    assert {path: path.read_bytes() for path in bag.iterdir()} == before


def test_an_empty_last_split_is_reported(tmp_path):
    bag = split_bag(tmp_path / "ride", "mcap", 2)
    (bag / "ride_2.mcap").touch()
    source = open_source(bag)
    assert (len(list(source)), source.partial) == (30, True)


def test_odd_stamps_and_changing_sizes_lose_no_frame(tmp_path):
    stamps, sizes = [0, 0, 5, 5, 3, 2 * 10**18], [(8, 6), (6, 8), (7, 5), (1, 1), (8, 6), (9, 2)]
    frames = [image(noise(0, size), stamp_ns=t) for t, size in zip(stamps, sizes, strict=True)]
    read = list(open_source(write_bag(tmp_path / "ride", {"/camera": frames})))
    assert [frame.stamp_ns for frame in read] == stamps
    assert [frame.rgb.shape[1::-1] for frame in read] == sizes
    assert len({frame.name for frame in read}) == 6


def test_several_image_topics_are_listed_until_one_is_chosen(tmp_path):
    topics = {"/left": [image(noise(0))], "/right/compressed": [compressed(encoded(noise(1)))]}
    bag = write_bag(tmp_path / "ride", topics)
    with pytest.raises(ConfsegError, match=r"(?s)give --topic.*/left.*/right/compressed"):
        open_source(bag)
    with pytest.raises(ConfsegError, match=r"(?s)no images on /rear.*/left"):
        open_source(bag, topic="/rear")
    (frame,) = open_source(bag, topic="right/compressed")
    assert np.array_equal(frame.rgb, noise(1))


def test_a_bag_without_images_lists_what_it_has(tmp_path):
    with pytest.raises(
        ConfsegError, match=r"(?s)no image topic.*/chatter \(std_msgs/msg/String, 1"
    ):
        open_source(write_bag(tmp_path / "ride", {"/chatter": [text("hello")]}))


def test_bad_frames_are_skipped_and_counted_and_keep_their_numbers(tmp_path):
    good, bad = image(noise(0)), image(noise(0), height=99)
    source = open_source(write_bag(tmp_path / "ride", {"/camera": [bad, good, bad, good]}))
    assert [frame.name for frame in source] == ["ride_000001", "ride_000003"]
    (problem,) = source.problems
    assert "/camera" in problem
    assert "2 frames skipped" in problem
    assert source.partial


def test_a_depth_topic_is_refused(tmp_path):
    bag = write_bag(tmp_path / "ride", {"/depth": [image(np.ones((4, 4), np.uint16), "16UC1")]})
    with pytest.raises(ConfsegError, match=r"/depth.*depth image"):
        list(open_source(bag))


@pytest.mark.parametrize("name", ["ride.db3", "ride.mcap", "ride.bag", "ride.mp4", "ride.png"])
def test_pointers_and_strangers_are_refused_by_name(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    with pytest.raises(ConfsegError, match=f"{name} is a Git LFS pointer"):
        list(open_source(tmp_path / name))
    (tmp_path / name).write_text("<html>Not found</html>" * 9)
    with pytest.raises(ConfsegError, match=name):
        list(open_source(tmp_path / name))


@pytest.mark.parametrize(("storage", "compression"), [FORMS[0], FORMS[3], FORMS[6], FORMS[7]])
def test_any_damage_gives_frames_or_our_error(tmp_path, storage, compression):
    pictures = [noise(seed, (4, 4)) for seed in range(3)]
    file = storage_file(
        camera_bag(tmp_path / "ride.bag", pictures, storage=storage, compression=compression)
    )
    whole = file.read_bytes()

    @settings(max_examples=40)
    @given(st.integers(0, len(whole)), st.binary(max_size=8), st.booleans())
    def check(position, junk, cut):
        file.write_bytes(whole[:position] + junk + (b"" if cut else whole[position + len(junk) :]))
        with suppress(ConfsegError):
            assert all(frame.rgb.shape[2] == 3 for frame in open_source(file))

    check()


def test_masks_are_written_as_one_mcap_under_the_cameras_header(tmp_path):
    path, stamps = tmp_path / "masks.mcap", [7 * 10**9 + 5, 0, 0]
    with mask_bag(path) as write:
        for seed, stamp in enumerate(stamps):
            write(stamp, "optical", {"label": noise(seed)[..., 0], "overlay": noise(seed)})
    assert list(tmp_path.iterdir()) == [path]
    with AnyReader([path]) as reader:
        labels = [
            (logged, reader.deserialize(data, connection.msgtype))
            for connection, logged, data in reader.messages()
            if connection.topic == "/confseg/label"
        ]
    assert len({logged for logged, _ in labels}) == 3
    assert [label.data.tobytes() for _, label in labels] == [
        noise(n)[..., 0].tobytes() for n in range(3)
    ]
    frames = list(open_source(path, topic="/confseg/overlay"))
    assert [(frame.stamp_ns, frame.frame_id) for frame in frames] == [
        (t, "optical") for t in stamps
    ]
    assert np.array_equal(frames[2].rgb, noise(2))
