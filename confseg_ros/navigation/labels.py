"""The names of the ids in a label mask."""

from collections.abc import Sequence

from confseg_ros.arrays import REJECTED


def label_names(classes: Sequence[str]) -> dict[int, str]:
    """Name every id, 255 too: a costmap layer leaves the cells of an unnamed id as they were."""
    return {**dict(enumerate(classes)), REJECTED: "rejected"}
