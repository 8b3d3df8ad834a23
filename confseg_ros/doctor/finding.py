"""The result of one check."""

from dataclasses import dataclass
from enum import Enum


class Level(Enum):
    """How much a finding matters."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


@dataclass(frozen=True)
class Finding:
    """What a check saw. Unless the level is `OK`, `text` ends with what to do about it."""

    subject: str
    level: Level
    text: str
