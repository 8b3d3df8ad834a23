"""Fixtures for the training tests, which are left out where the training extra is not installed."""

import gc
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(autouse=True)
def _one_cpu_thread_and_a_new_accelerator(monkeypatch):
    import torch  # noqa: PLC0415
    from accelerate.state import AcceleratorState  # noqa: PLC0415

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # A GPU does not repeat itself.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Tiny layers on several threads crawl on a busy machine.
    gc.freeze()  # Accelerate collects after each phase, through all that has been imported.
    yield
    gc.unfreeze()
    torch.set_num_threads(threads)
    AcceleratorState._reset_state(reset_partial_state=True)  # noqa: SLF001


@pytest.fixture(scope="package")
def rides(tmp_path_factory):
    """A dataset of three rides, of 8, 4 and 2 frames."""
    from test.training.tiny import write_rides  # noqa: PLC0415

    return write_rides(tmp_path_factory.mktemp("rides"), (8, 4, 2))


@pytest.fixture(scope="package")
def segformer(tmp_path_factory):
    """The folder of a tiny random SegFormer backbone."""
    from test.training.tiny import save_pretrained  # noqa: PLC0415

    return save_pretrained("segformer", tmp_path_factory.mktemp("segformer"))
