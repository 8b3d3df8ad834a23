"""Which of a network's classes merge into each of the user's."""

from collections.abc import Sequence
from pathlib import Path

from confseg_ros.arrays import IGNORED
from confseg_ros.errors import ConfsegError
from confseg_ros.io.description import Description, read_description
from confseg_ros.io.mapping import mask_mapping
from confseg_ros.io.schemes import SCHEMES

# Networks give Cityscapes' 19 training classes, where its masks hold 34 ids.
BUILT_IN = {"cityscapes": "cityscapes-train-ids", "camvid": "camvid", "lums": "lums"}


def read_merge(merge: str, classes: Sequence[str]) -> dict[int, int]:
    """The user's class id for each of the network's that a mapping lists; 255 drops it."""
    if merge in BUILT_IN or merge in SCHEMES:
        description = Description(scheme=BUILT_IN.get(merge, merge))
    elif Path(merge).is_file():
        description = read_description(Path(merge))
    else:
        raise ConfsegError(f"--merge {merge} is neither a file nor one of {', '.join(BUILT_IN)}.")
    mapping = mask_mapping(Path(merge), description, classes, None)
    if not mapping.stated or mapping.by_colour:
        raise ConfsegError(
            f"{merge} must list the network's ids, as in `mapping: {{path: [0, 1]}}`."
        )
    return {int(value): target for value, target in mapping.ids.items()}


def merge_groups(targets: dict[int, int], classes: Sequence[str], count: int) -> list[list[int]]:
    """List each class's members among `count`. A class that is given none takes all the rest."""
    if beyond := [i for i, target in targets.items() if i >= count and target != IGNORED]:
        raise ConfsegError(
            f"--merge lists the id {max(beyond)}, but the network has {count} classes."
        )
    groups = [[i for i in range(count) if targets.get(i) == c] for c in range(len(classes))]
    rest = [i for i in range(count) if i not in targets]
    empty = [name for name, group in zip(classes, groups, strict=True) if not group]
    if len(empty) > bool(rest):
        raise ConfsegError(f"--merge gives none of the network's classes to {', '.join(empty)}.")
    if rest and not empty:
        raise ConfsegError(
            f"The network has {count} classes, and --merge says nothing of {len(rest)} of them, "
            f"from id {rest[0]}. List them, or leave one class out of the mapping to take the rest."
        )
    return [group or rest for group in groups]
