from types import SimpleNamespace

import pytest

from confseg_ros.doctor import transport
from confseg_ros.doctor.finding import Level
from confseg_ros.doctor.transport import check_transport
from confseg_ros.files import CONFIG

JAZZY, KILTED = 7, 9
OLD, NEW = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
PROFILE = (CONFIG / "fastdds.xml").read_text()


@pytest.fixture(autouse=True)
def machine(monkeypatch, tmp_path):
    for name in (OLD, NEW, "CYCLONEDDS_URI"):
        monkeypatch.delenv(name, raising=False)
    memory = SimpleNamespace(free=2**30)
    monkeypatch.setattr(transport, "shutil", SimpleNamespace(disk_usage=lambda _path: memory))
    monkeypatch.setattr(transport, "RECEIVE_LIMIT", tmp_path / "rmem_max")
    transport.RECEIVE_LIMIT.write_text("67108864\n")
    return memory


def fast_dds(release=JAZZY, size=(1920, 1080)):
    return check_transport("rmw_fastrtps_cpp", release, size)


def cyclone():
    return check_transport("rmw_cyclonedds_cpp", JAZZY, (1920, 1080))


@pytest.mark.parametrize(("release", "unread", "read"), [(JAZZY, NEW, OLD), (KILTED, OLD, NEW)])
def test_the_advice_names_this_releases_variable_and_works(monkeypatch, release, unread, read):
    monkeypatch.setenv(unread, str(CONFIG / "fastdds.xml"))
    finding = fast_dds(release)
    assert finding.level is Level.WARNING
    name, value = finding.text.split("`")[1].removeprefix("export ").split("=")
    assert name == read
    monkeypatch.setenv(name, value)
    assert fast_dds(release).level is Level.OK


@pytest.mark.parametrize(
    ("text", "level"),
    [
        (PROFILE.replace(' xmlns="', ' unused="'), Level.OK),
        ("\ufeff" + PROFILE.replace("\n", "\r\n"), Level.OK),
        (PROFILE.replace("50331648", "524288"), Level.WARNING),
        (PROFILE.replace(' is_default_profile="true"', ""), Level.WARNING),
        (PROFILE.replace("50331648", "48 MB"), Level.FAILED),
        (PROFILE[:-30], Level.FAILED),
        ("", Level.FAILED),
    ],
    ids=["no namespace", "windows", "small", "not the default", "no number", "cut", "empty"],
)
def test_a_users_profile_is_read(monkeypatch, tmp_path, text, level):
    (tmp_path / "mine.xml").write_text(text, encoding="utf-8")
    monkeypatch.setenv(OLD, str(tmp_path / "mine.xml"))
    assert fast_dds().level is level


def test_a_missing_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv(OLD, str(tmp_path / "gone.xml"))
    monkeypatch.setenv("CYCLONEDDS_URI", f"file://{tmp_path}/gone.xml")
    for finding in (fast_dds(), cyclone()):
        assert finding.level is Level.FAILED
        assert "gone.xml" in finding.text


def test_the_segment_must_fit_the_frames_and_the_machine(monkeypatch, machine):
    monkeypatch.setenv(OLD, str(CONFIG / "fastdds.xml"))
    assert "8000x6000" in fast_dds(size=(8000, 6000)).text
    machine.free = 64 * 2**20
    assert "--ipc=host" in fast_dds().text


def test_cyclone_needs_its_buffer_and_the_kernels_leave(monkeypatch):
    advised = cyclone().text.split("`")[1].removeprefix("export CYCLONEDDS_URI=")
    monkeypatch.setenv("CYCLONEDDS_URI", f"<General><AllowMulticast>false</></>,{advised}")
    assert cyclone().level is Level.OK
    transport.RECEIVE_LIMIT.write_text("212992\n")
    assert "sysctl -w net.core.rmem_max" in cyclone().text


def test_another_middleware_is_not_passed_unseen():
    assert check_transport("rmw_zenoh_cpp", KILTED, (640, 480)).level is Level.WARNING
