import os
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageOps

from confseg_ros.errors import ConfsegError
from confseg_ros.io.pictures import picture_size, read_picture, write_picture
from confseg_ros.io.sources import open_source
from confseg_ros.io.video import write_video
from test.io.recordings import camera_bag, encoded, exif, noise, write_avi

REDS = [np.full((32, 48, 3), (10 * n, 0, 200), np.uint8) for n in range(20)]


def test_an_untidy_folder_reads_as_a_clean_one(tmp_path):
    for seed, name in enumerate(["frame9.PNG", "frame10.png", "ride b/cafe\u0301 1.BMP"]):
        write_picture(tmp_path / name, noise(seed))
    for name in (".DS_Store", "Thumbs.db", "._frame9.png", "notes.txt"):
        (tmp_path / name).write_text("junk")
    (tmp_path / "loop").symlink_to(tmp_path)
    frames = list(open_source(tmp_path))
    assert [frame.name for frame in frames] == ["frame9", "frame10", "ride b/caf\u00e9 1"]
    assert [frame.ride for frame in frames] == [tmp_path.name, tmp_path.name, "ride b"]
    assert np.array_equal([frame.rgb for frame in frames], [noise(0), noise(1), noise(2)])


def test_a_dataset_gives_its_images_and_not_its_labels(tmp_path):
    write_picture(tmp_path / "images/ride/a.png", noise(0))
    write_picture(tmp_path / "labels/ride/a.png", noise(1))
    assert [frame.name for frame in open_source(tmp_path)] == ["ride/a"]


def test_pictures_that_would_share_masks_are_refused(tmp_path):
    write_picture(tmp_path / "a.png", noise(0))
    write_picture(tmp_path / "a.jpg", noise(0))
    with pytest.raises(ConfsegError, match="both frame 'a'"):
        open_source(tmp_path)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_as_a_viewer_shows_it(tmp_path, kind, orientation):
    path = tmp_path / "photo"
    path.write_bytes(encoded(noise(0), kind, exif=exif(orientation), lossless=True))
    with path.open("rb") as stream:
        shown = ImageOps.exif_transpose(Image.open(stream))
    assert picture_size(path) == shown.size
    assert np.abs(read_picture(path).astype(int) - np.asarray(shown)).mean() < 2


def test_damaged_exif_data_is_named(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(noise(0), exif=b"Exif\0\0not a TIFF header"))
    with pytest.raises(ConfsegError, match=r"a\.png: its EXIF data is damaged"):
        read_picture(tmp_path / "a.png")


def test_a_video_gives_its_frames_in_rgb_with_their_times(tmp_path):
    source = open_source(write_avi(tmp_path / "Ride 1.AVI", REDS))
    frames = list(source)
    assert (source.count, source.problems, frames[3].name) == (20, [], "Ride 1_000003")
    assert [round(frame.stamp_ns / 1e6) for frame in frames] == list(range(0, 1000, 50))
    assert np.abs(np.array([frame.rgb for frame in frames], int) - REDS).max() <= 5


def test_a_video_cut_short_is_partial(tmp_path):
    path = write_avi(tmp_path / "ride.avi", [noise(seed, (96, 64)) for seed in range(30)])
    os.truncate(path, path.stat().st_size // 2)
    source = open_source(path)
    assert 5 < len(list(source)) < 20
    assert source.partial


def test_a_written_video_keeps_the_pace_and_survives_a_change_of_size(tmp_path):
    pictures = [*REDS[:5], REDS[5][:15, :9]]
    write_video(tmp_path / "out.mp4", ((n * 40_000_000, rgb) for n, rgb in enumerate(pictures)))
    frames = list(open_source(tmp_path / "out.mp4"))
    assert [round(frame.stamp_ns / 1e6) for frame in frames] == list(range(0, 240, 40))
    assert np.abs(np.array([frame.rgb for frame in frames], int) - REDS[:6]).max() <= 12


def test_a_video_that_cannot_be_written_is_an_error(tmp_path):
    with pytest.raises(ConfsegError, match="could not be written"):
        write_video(tmp_path / "missing" / "out.mp4", [(0, REDS[0])])


def test_a_folder_gives_everything_under_it_and_names_never_collide(tmp_path):
    rides = tmp_path / "rides"
    camera_bag(rides / "monday/ride", REDS[:1])
    camera_bag(rides / "tuesday/ride", REDS[:1])
    for name in ("old", "older"):
        camera_bag(rides / f"tuesday/{name}.bag", REDS[:1], storage="ros1")
    write_avi(rides / "phone.avi", REDS[:1])
    write_picture(rides / "monday/photo.png", REDS[0])
    (rides / "metadata.yaml").write_text("rider: unknown")
    assert [frame.name for frame in open_source(rides)] == [
        *(f"{ride}_000000" for ride in ("phone", "ride", "old", "older", "ride-2")),
        "rides/monday/photo",
    ]
    with pytest.raises(ConfsegError, match="given twice"):
        open_source([rides, rides / "phone.avi"])


def test_masks_further_down_are_not_taken_for_frames(tmp_path):
    for name in ("a/images", "a/labels", "out/label", "out/uncertainty", "out/reject"):
        write_picture(tmp_path / name / "x.png", noise(0))
    write_video(tmp_path / "out/overlay.mp4", [(0, REDS[0])])
    assert [frame.name for frame in open_source(tmp_path)] == ["a/images/x"]


def test_a_name_that_is_not_utf8_gives_text_or_a_refusal(tmp_path):
    stem = os.fsdecode(b"caf\xe9")
    write_picture(tmp_path / f"{stem}.png", noise(0))
    assert [frame.name for frame in open_source(tmp_path)] == [r"caf\xe9"]
    video = write_avi(tmp_path / "ride.avi", REDS).rename(tmp_path / f"{stem}.avi")
    with pytest.raises(ConfsegError, match="must be UTF-8"):
        open_source(video)


def test_wrong_paths_are_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    for paths, cause in [
        (tmp_path / "nowhere", "does not exist"),
        (tmp_path, "holds no pictures"),
        (tmp_path / "notes.txt", "is not a picture"),
        ([tmp_path, tmp_path / "."], "given twice"),
    ]:
        with pytest.raises(ConfsegError, match=cause):
            open_source(paths)


def test_a_draw_is_seeded_and_treats_every_frame_alike(tmp_path):
    source = open_source(
        [camera_bag(tmp_path / "a", REDS[:2]), camera_bag(tmp_path / "b", REDS[:8])]
    )
    draws = [[frame.name for frame in source.draw(5, seed)] for seed in range(100)]
    assert draws[0] == [frame.name for frame in source.draw(5, 0)]
    assert {len(set(names)) for names in draws} == {5}
    counts = Counter(name for names in draws for name in names)
    assert len(counts) == 10
    assert all(35 <= count <= 65 for count in counts.values())
