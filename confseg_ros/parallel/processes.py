"""Workers on this machine's cores or GPUs."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.queues import SimpleQueue

import cv2

from confseg_ros.errors import ConfsegError
from confseg_ros.parallel.pool import Pool
from confseg_ros.parallel.workers import WorkerPool
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.tensorrt import probe

MAX_JOBS = 256


@contextmanager
def on_processes(segmenter: Segmenter, jobs: int) -> Iterator[Pool]:
    """Give a pool of `jobs` processes. For one job, this process serves."""
    if not 1 <= jobs <= MAX_JOBS:
        raise ConfsegError(f"--jobs is {jobs}; give a number from 1 to {MAX_JOBS}.")
    if jobs == 1:
        yield Pool(segmenter)
        return
    # Neither CUDA nor the CPU runtime's thread pool survives a fork.
    context = multiprocessing.get_context("spawn")
    gpus: SimpleQueue[str | None] = context.SimpleQueue()
    for gpu in deal_gpus(jobs) if segmenter.backend.name == "tensorrt" else [None] * jobs:
        gpus.put(gpu)
    executor = ProcessPoolExecutor(jobs, context, _start_process, (gpus,))
    try:
        yield WorkerPool(segmenter, lambda task: executor.submit(task, segmenter.model_path), jobs)
    except BrokenExecutor as error:
        raise ConfsegError(
            f"One of the {jobs} worker processes died, most often for lack of memory. "
            "Try fewer --jobs."
        ) from error
    finally:
        executor.shutdown(cancel_futures=True)


def deal_gpus(jobs: int) -> list[str]:
    """Name a GPU for each job, in turn, among those that this process may see."""
    count = probe.count_gpus()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else [str(index) for index in range(count)]
    return [names[job % count] for job in range(jobs)]


def _start_process(gpus: "SimpleQueue[str | None]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    if (gpu := gpus.get()) is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu


def _exit_with_parent() -> None:
    """Keep a killed command from leaving workers that hold a GPU for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
