"""Score `confseg annotate`'s drafts of CamVid frames against the published labels.

Usage: python -m benchmarks.annotation DRAFTS data/camvid/test
"""

import sys

from confseg_ros.arrays import CLASSES
from confseg_ros.io.dataset import open_dataset
from confseg_ros.runtime.confusion import confusion


def main(drafts: str, camvid: str) -> None:
    """Print the table of docs/annotation.md."""
    truths = {each.name: each for each in open_dataset(camvid, CLASSES, mapping="camvid").samples}
    samples = open_dataset(drafts, CLASSES).samples
    counts = sum(
        confusion(truths[sample.name].read()[1], sample.read()[1], len(CLASSES))
        for sample in samples
    )
    sure, unsure = counts[:-1, :-1], counts[:-1, -1]
    right = sure.diagonal()
    union = sure.sum(axis=0) + sure.sum(axis=1) - right
    rows = {
        "IoU where it gives a label": right / union,
        "IoU with unsure counted as missed": right / (union + unsure),
        "share of its labels that are wrong": 1 - right / sure.sum(axis=0),
        "share of the class marked unsure": unsure / (sure.sum(axis=1) + unsure),
    }
    print(f"| {len(samples)} frames | {' | '.join(CLASSES)} |\n{'| --- ' * (len(CLASSES) + 1)}|")
    for title, values in rows.items():
        print(f"| {title} | {' | '.join(f'{value:.3f}' for value in values)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
