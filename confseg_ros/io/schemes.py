"""The ids of public datasets, and where they fall among path, object and background."""

from typing import NamedTuple

IGNORE = "ignore"


class Scheme(NamedTuple):
    """A dataset's label names by id, and the class for a label that the model does not have."""

    names: dict[int, str]
    groups: dict[str, str]


def _scheme(names: str, *, path: str, objects: str, ignored: str = "") -> Scheme:
    groups = dict.fromkeys(names.split(), "background")
    for group, members in (("path", path), ("object", objects), (IGNORE, ignored)):
        groups.update(dict.fromkeys(members.split(), group))
    return Scheme(dict(enumerate(names.split())), groups)


_CITYSCAPES_OBJECTS = "person rider car truck bus train motorcycle bicycle"

SCHEMES = {
    "camvid": _scheme(
        "sky building pole road pavement tree sign fence car pedestrian cyclist void",
        path="road pavement",
        objects="car pedestrian cyclist",
        ignored="void",
    ),
    "lums": _scheme(
        "background obstacle road sidewalk speed_bump",
        path="road sidewalk speed_bump",
        objects="obstacle",
    ),
    "cityscapes": _scheme(
        "unlabeled ego_vehicle rectification_border out_of_roi static dynamic ground road "
        "sidewalk parking rail_track building wall fence guard_rail bridge tunnel pole polegroup "
        "traffic_light traffic_sign vegetation terrain sky person rider car truck bus caravan "
        "trailer train motorcycle bicycle",
        path="road sidewalk",
        objects=_CITYSCAPES_OBJECTS,
        # The labels that the Cityscapes benchmark leaves out.
        ignored="unlabeled ego_vehicle rectification_border out_of_roi static dynamic ground "
        "parking rail_track guard_rail bridge tunnel polegroup caravan trailer",
    ),
    "cityscapes-train-ids": _scheme(
        "road sidewalk building wall fence pole traffic_light traffic_sign vegetation terrain "
        f"sky {_CITYSCAPES_OBJECTS}",
        path="road sidewalk",
        objects=_CITYSCAPES_OBJECTS,
    ),
}

_COCO_OBJECTS = "person bicycle car motorcycle bus train truck cat dog horse sheep cow"
_COCO_OTHERS = (
    "airplane boat traffic_light fire_hydrant stop_sign parking_meter bench bird elephant bear "
    "zebra giraffe backpack umbrella handbag tie suitcase frisbee skis snowboard sports_ball "
    "kite baseball_bat baseball_glove skateboard surfboard tennis_racket bottle wine_glass cup "
    "fork knife spoon bowl banana apple sandwich orange broccoli carrot hot_dog pizza donut "
    "cake chair couch potted_plant bed dining_table toilet tv laptop mouse remote keyboard "
    "cell_phone microwave oven toaster sink refrigerator book clock vase scissors teddy_bear "
    "hair_drier toothbrush"
)
COCO_OBJECTS, COCO_OTHERS = frozenset(_COCO_OBJECTS.split()), frozenset(_COCO_OTHERS.split())
