import json
import os
import socket
import subprocess
import sys
import threading
import time
from argparse import Namespace
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from confseg_ros import Segmenter
from confseg_ros.cli.workers import pool_from
from confseg_ros.errors import ConfsegError
from confseg_ros.parallel import cluster, processes
from confseg_ros.parallel.cluster import on_cluster
from confseg_ros.parallel.processes import on_processes
from test.evaluation.footage import murky, read_report, write_dataset
from test.io.recordings import camera_bag, noise


def accepted(segmenter, seed):
    rgb = np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8)
    return segmenter(rgb).label.tobytes()


def refuse(_segmenter, seed):
    raise ConfsegError(f"frame {seed} is bad")


def die(_segmenter, _seed):
    os._exit(1)


@pytest.fixture
def segmenter(tiny_model, tiny_thresholds):
    return Segmenter(tiny_model, tiny_thresholds, "cpu")


@pytest.fixture(params=["jobs", "cluster"])
def workers(request):
    if request.param == "jobs":
        return Namespace(jobs=2, cluster=None)
    return Namespace(jobs=1, cluster=request.getfixturevalue("dask_cluster").address)


def test_workers_give_this_processes_results_and_errors(segmenter, workers):
    with pool_from(workers, segmenter) as pool:
        loose = list(pool.map(accepted, range(20)))
        assert loose == [accepted(segmenter, seed) for seed in range(20)]

        segmenter.thresholds = replace(segmenter.thresholds, aleatoric=(0.4, -1.0, 0.4))
        strict = list(pool.map(accepted, range(20)))
        assert strict == [accepted(segmenter, seed) for seed in range(20)]
        assert strict != loose

        endless = iter(range(10**9))
        next(pool.map(accepted, endless))
        assert next(endless) < 20

        with pytest.raises(ConfsegError, match="frame 7 is bad"):
            list(pool.map(refuse, [7]))


def test_one_process_overlaps_its_frames_unless_they_are_timed(segmenter, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    together = threading.Barrier(2, timeout=60)

    def meet(segmenter, seed):
        together.wait()
        return accepted(segmenter, seed)

    with on_processes(segmenter, 1) as pool:
        assert list(pool.map(meet, range(8))) == [accepted(segmenter, seed) for seed in range(8)]
        threads = pool.map(lambda *_: threading.get_ident(), range(8), timed=True)
        assert set(threads) == {threading.get_ident()}


def test_workers_write_the_report_of_one_process(
    confseg, tiny_model, tiny_thresholds, workers, tmp_path
):
    def report(footage, *options):
        model = ("--model", tiny_model, "--thresholds", tiny_thresholds)
        assert confseg("evaluate", footage, *model, *options, "--out", tmp_path / "out").status == 0
        figures = read_report(tmp_path / "out")
        del figures["latency_ms"]
        figures["timeline"].pop("slowest_ms", None)
        return figures

    options = ("--cluster", workers.cluster) if workers.cluster else ("--jobs", workers.jobs)
    dataset = write_dataset(tmp_path / "data", map(murky, range(12)), rides=3)
    for footage in (dataset, camera_bag(tmp_path / "ride", map(noise, range(5)))):
        assert report(footage, *options) == report(footage)


def test_workers_on_another_runtime_are_refused(segmenter, dask_cluster):
    segmenter.backend.identity = "tensorrt 10.3 fp16 Orin"
    with (
        on_cluster(segmenter, dask_cluster.address) as pool,
        pytest.raises(ConfsegError, match=r"runs cpu .* but this command runs tensorrt 10\.3"),
    ):
        list(pool.map(accepted, [1]))


def test_a_cluster_with_another_release_is_refused(segmenter, dask_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "distribution", lambda _: SimpleNamespace(version="99.0"))
    with (
        pytest.raises(ConfsegError, match=r"need confseg_ros 99\.0, and some have \d"),
        on_cluster(segmenter, dask_cluster.address),
    ):
        pass


def test_a_scheduler_that_dies_gives_one_message(segmenter, tmp_path):
    with start_cluster(tmp_path, workers=1) as started:

        def seeds():
            yield 0
            started.scheduler.kill()
            yield from range(1000)

        with (
            pytest.raises(ConfsegError, match="lost its scheduler"),
            on_cluster(segmenter, started.address) as pool,
        ):
            list(pool.map(accepted, seeds()))


def test_a_dead_worker_gives_one_message(segmenter):
    with pytest.raises(ConfsegError, match="fewer --jobs"), on_processes(segmenter, 2) as pool:
        list(pool.map(die, [1]))


@pytest.mark.parametrize("jobs", [0, -1, 10**6])
def test_a_senseless_number_of_jobs_is_refused(segmenter, jobs):
    with pytest.raises(ConfsegError, match="from 1 to"), on_processes(segmenter, jobs):
        pass


def test_an_address_where_no_scheduler_listens_is_named(segmenter, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE_S", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ConfsegError, match=address), on_cluster(segmenter, address):
            pass


@pytest.mark.parametrize(("visible", "dealt"), [("", "01010"), ("5,3", "53535")])
def test_jobs_are_dealt_over_the_visible_gpus(monkeypatch, visible, dealt):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(processes.probe, "count_gpus", lambda: 2)
    assert "".join(processes.deal_gpus(5)) == dealt


@pytest.fixture(scope="module")
def dask_cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("dask"), workers=2) as started:
        yield started


@contextmanager
def start_cluster(folder, workers):
    """A real `dask scheduler` and its workers, all on loopback."""
    distributed = pytest.importorskip("distributed")
    contact = folder / "scheduler.json"
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    quiet = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *quiet]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port=0", f"--scheduler-file={contact}")
        deadline = time.monotonic() + 120
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert scheduler.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        for _ in range(workers):
            start("worker", address, "--nthreads=1", "--no-nanny", f"--local-directory={folder}")
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield SimpleNamespace(address=address, scheduler=scheduler)
