"""One process of a two-process `confseg train`, which records what it saw and where it ended.

The two meet through a file, where a launcher would listen on every network interface.
"""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

import torch

from confseg_ros.cli.main import run
from confseg_ros.training.examples import Examples
from confseg_ros.training.loop import Loop

if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
    meeting = (folder / "meeting").as_uri()
    torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
    with (
        patch.object(
            Examples, "__getitem__", autospec=True, side_effect=Examples.__getitem__
        ) as get,
        patch.object(Loop, "run", autospec=True, side_effect=Loop.run) as loop,
    ):
        status = run(sys.argv[2:])
    record = {
        "examples": [call.args[1] for call in get.call_args_list],
        "parameters": [p.sum().item() for p in loop.call_args.args[0].state.network.parameters()],
    }
    (folder / f"{rank}.json").write_text(json.dumps(record))
    sys.exit(status)
