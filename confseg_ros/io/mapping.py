"""From the ids, colours and names that labels are stored in, to a model's class ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from confseg_ros.arrays import IGNORED
from confseg_ros.errors import ConfsegError
from confseg_ros.io.description import Description, label_key, read_description, read_labelmap
from confseg_ros.io.schemes import IGNORE, SCHEMES

BUILT_IN = (*SCHEMES, "coco")
_IGNORED_NAMES = (IGNORE, "ignored", "void", "unlabeled", "unlabelled", "unsure")
_STORED_VALUE = re.compile(r"[0-9]{1,5}|#[0-9a-f]{6}")


@dataclass(frozen=True)
class Mapping:
    """The model's class id for each stored value: an id such as "7" or a colour, "#804080".

    Attributes:
        ids: Class ids by stored value.
        stated: Whether anyone said what the values mean, or they are taken to be the model's ids.
    """

    ids: dict[str, int]
    stated: bool = True

    @property
    def by_colour(self) -> bool:
        """Whether colours carry the meaning, so that a palette's indices do not."""
        return any(value.startswith("#") for value in self.ids)


def describe(root: Path, mapping: str | Path | None) -> Description:
    """A dataset's own dataset.yaml, with the mapping that the user chose in place of its own."""
    own, labelmap = root / "dataset.yaml", _labelmap(root, mapping)
    # Passing over a file that was meant to be read could give labels the wrong meaning.
    if not own.is_file() and (misnamed := sorted(root.glob("[Dd]ataset.y*ml*"))):
        raise ConfsegError(f"{misnamed[0]} would not be read; name it dataset.yaml")
    # `confseg annotate` drafts have this label, and CVAT exports them whether corrected or not.
    is_draft = labelmap.is_file() and has(list(read_labelmap(labelmap).values()), "unsure")
    labels = "model-labelled" if is_draft else "checked"
    description = read_description(own, labels=labels) if own.is_file() else Description(labels)
    if mapping in BUILT_IN:
        # A dataset that names its own ids is not CamVid, even when it is opened beside CamVid.
        if not description.classes:
            description = replace(description, scheme=str(mapping), table={})
    elif mapping is not None and not Path(mapping).is_file():
        raise ConfsegError(
            f"the mapping {mapping} is neither a file nor one of {', '.join(BUILT_IN)}"
        )
    elif mapping is not None and not _is_labelmap(mapping):
        chosen = read_description(Path(mapping))
        classes = chosen.classes or description.classes
        description = replace(chosen, labels=description.labels, classes=classes)
    if description.scheme not in {None, *BUILT_IN}:
        raise ConfsegError(
            f"{root}: the mapping {description.scheme!r} is not one of {', '.join(BUILT_IN)}"
        )
    return description


def mask_mapping(
    root: Path, description: Description, classes: Sequence[str], mapping: str | Path | None
) -> Mapping:
    """Work out what the values in a dataset's masks mean for a model's classes."""
    names = {str(index): name for index, name in enumerate(description.classes)}
    groups = description.table
    labelmap = _labelmap(root, mapping)
    if description.scheme in SCHEMES:
        scheme = SCHEMES[description.scheme]
        names = {str(index): name for index, name in scheme.names.items()}
        groups = {name: group for name, group in scheme.groups.items() if not has(classes, name)}
    elif labelmap.is_file():
        colours = read_labelmap(labelmap)
        names = {**(names or {str(i): name for i, name in enumerate(colours.values())}), **colours}
    targets = {value: groups.get(label_key(name), name) for value, name in names.items()}
    targets.update(
        {value: name for value, name in groups.items() if _STORED_VALUE.fullmatch(value)}
    )
    if groups and not targets:
        raise ConfsegError(
            f"{root}: the mapping lists {next(iter(groups))!r}, which is no id or colour, "
            "and no labelmap.txt or `classes` defines such a name"
        )
    ids = class_ids(targets or {str(i): name for i, name in enumerate(classes)}, classes, root)
    return Mapping({str(IGNORED): IGNORED, **ids}, stated=bool(targets))


def class_ids(targets: dict[str, str], classes: Sequence[str], root: Path) -> dict[str, int]:
    """Replace class names by the model's ids, refusing a name that the model does not have."""
    known = dict.fromkeys(_IGNORED_NAMES, IGNORED)
    known.update({label_key(name): index for index, name in enumerate(classes)})
    if unknown := sorted({name for name in targets.values() if label_key(name) not in known}):
        raise ConfsegError(
            f"{root} has the labels {', '.join(unknown)}, but the model's classes are "
            f"{', '.join(classes)}. Assign each to a class or to `{IGNORE}` in dataset.yaml, "
            f"as in `mapping: {{{classes[0]}: [{unknown[0]}]}}`"
        )
    return {value: known[label_key(name)] for value, name in targets.items()}


def has(classes: Sequence[str], name: str) -> bool:
    """Whether a model has a class of this name, however it is spelt."""
    return label_key(name) in map(label_key, classes)


def _labelmap(root: Path, mapping: str | Path | None) -> Path:
    return Path(mapping) if mapping and _is_labelmap(mapping) else root / "labelmap.txt"


def _is_labelmap(mapping: str | Path) -> bool:
    return Path(mapping).suffix.lower() == ".txt"
