"""The node's pages against its declarations, its launch files and the running node."""

import json
import re
from pathlib import Path

import pytest

from confseg_ros.ros.settings import DECLARED

ROOT = Path(__file__).parents[2]


def table(heading, page="node.md"):
    """Give the rows of the tables under a heading: the other cells, by the first one's name."""
    section = re.split(r"\n#+ ", (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2])
    rows = re.findall(r"^\| `(.+?)` \| (.*) \|$", section[0], re.MULTILINE)
    return {name: cells.split(" | ") for name, cells in rows}


def test_every_parameter_is_listed_as_it_is_declared():
    assert table("Parameters") == {
        name: [
            f"`{json.dumps(setting.default)}`",
            " to ".join(map(str, setting.metadata["limits"] or ())),
            setting.metadata["meaning"],
        ]
        for name, setting in DECLARED.items()
    }


@pytest.mark.parametrize(("file", "heading"), [("bike", "Launch arguments"), ("replay", "Replay")])
def test_every_launch_argument_is_listed(file, heading):
    source = (ROOT / f"launch/{file}.launch.py").read_text()
    declared = re.findall(r'(?:^    |DeclareLaunchArgument\()"(\w+)"[:,]', source, re.MULTILINE)
    assert set(table(heading)) == set(declared)


def test_every_topic_and_diagnostic_is_listed(rig):
    from test.ros.scenery import MOUNT, PATIENT, Vehicle  # noqa: PLC0415

    vehicle = Vehicle(rig)
    rig.start_node(MOUNT | PATIENT | {"bench": True})
    vehicle.drives()
    rig.until(lambda: "latency p50 (ms)" in vehicle.status)

    def found(ask):
        return {
            topic.replace(f"{rig.namespace}/confseg", "~").replace(f"{rig.namespace}/", ""): types
            for topic, types in ask("confseg", rig.namespace)
            if topic not in {"/rosout", "/parameter_events", "/clock"}
            and not topic.endswith(("/transition_event", "/label_info"))
        }

    for heading, ask in (
        ("Subscriptions", rig.node.get_subscriber_names_and_types_by_node),
        ("Publications", rig.node.get_publisher_names_and_types_by_node),
    ):
        listed, topics = table(heading), found(ask)
        assert set(listed) - {"~/label_info"} == set(topics)  # That one needs vision_msgs.
        assert all(kind.split("/")[-1] in listed[name][0] for name, (kind,) in topics.items())
    keys = {re.sub(r"(?<=share of )\w+", "CLASS", key) for key in vehicle.status}
    keys = {re.sub(r"p\d\d", "pN", key) for key in keys}
    assert set(table("Diagnostics")) == keys - {"level", "message"}
