"""What a person needs to check and correct a folder of drafts."""

from pathlib import Path

from confseg_ros.annotation.cvat import write_archive
from confseg_ros.annotation.sheets import write_sheets
from confseg_ros.arrays import CLASSES
from confseg_ros.files import output_folder
from confseg_ros.io.dataset import open_dataset

SHEETS = "sheets"
ARCHIVE = "cvat.zip"


def prepare_review(root: Path) -> int:
    """Write contact sheets and CVAT's archive for all of a folder's frames, and count them."""
    samples = open_dataset(root, CLASSES).samples
    with output_folder(root, SHEETS, ARCHIVE) as staging:
        write_sheets(staging / SHEETS, samples)
        write_archive(staging / ARCHIVE, samples)
    return len(samples)
