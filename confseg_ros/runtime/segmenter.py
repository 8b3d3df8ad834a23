"""The one way from a frame to its masks, for the node, calibration and evaluation alike."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.model.assemble import IMAGE
from confseg_ros.model.info import Model, load_model
from confseg_ros.model.tail import OUTPUTS, PROBABILITY
from confseg_ros.runtime.backend import BACKENDS, Backend
from confseg_ros.runtime.cpu import CpuBackend
from confseg_ros.runtime.masks import Masks, Planes
from confseg_ros.runtime.refinement import refine
from confseg_ros.runtime.tensorrt.probe import choose_backend
from confseg_ros.runtime.thresholds import Thresholds, read_thresholds


class Segmenter:
    """Segments RGB frames, and rejects the pixels that the thresholds do not accept.

    Args:
        model: A model file, or an opened one. The default is the starter.
        thresholds: A thresholds file, or its values. The default is the starter's.
        backend: "auto", "cpu" or "tensorrt". `backend_reason` says why it was taken.
        precision: The network's: "fp32", "bf16" or "int8" (CPU), "fp16" (TensorRT), or "auto"
            for the fastest of them.
        probabilities: Also compute every class's probability, as `masks.native.probability`.
        threads: CPU threads for inference; 0 leaves the choice to the runtime.
    """

    def __init__(
        self,
        model: str | Path | Model | None = None,
        thresholds: str | Path | Thresholds | None = None,
        backend: str = "auto",
        *,
        precision: str = "auto",
        probabilities: bool = False,
        threads: int = 0,
    ) -> None:
        if backend not in BACKENDS:
            raise ConfsegError(f"There is no back end {backend!r}. Use {', '.join(BACKENDS)}.")
        self.model = model if isinstance(model, Model) else load_model(Path(model or STARTER_MODEL))
        self.model_path = self.model.path
        self.classes = self.model.info.classes
        if not isinstance(thresholds, Thresholds):
            thresholds = read_thresholds(Path(thresholds or STARTER_THRESHOLDS), self.model)
        self.probabilities = probabilities or thresholds.refinement.needs_probability
        self.thresholds = thresholds

        name, self.backend_reason = (
            choose_backend() if backend == "auto" else (backend, "asked for")
        )
        outputs = (*OUTPUTS, PROBABILITY) if self.probabilities else OUTPUTS
        self.backend: Backend
        if name == "cpu":
            self.backend = CpuBackend(
                self.model, precision=precision, outputs=outputs, threads=threads
            )
        else:
            from confseg_ros.runtime.tensorrt.backend import TensorRtBackend  # noqa: PLC0415

            self.backend = TensorRtBackend(self.model, precision=precision, outputs=outputs)
        self._running = threading.Lock()

    @property
    def thresholds(self) -> Thresholds:
        """The thresholds in force. Setting them takes effect from the next frame."""
        return self._thresholds

    @thresholds.setter
    def thresholds(self, thresholds: Thresholds) -> None:
        if thresholds.classes != self.classes:
            raise ConfsegError(
                f"The thresholds are for {', '.join(thresholds.classes)}, and {self.model_path} "
                f"has the classes {', '.join(self.classes)}."
            )
        if thresholds.refinement.needs_probability and not self.probabilities:
            raise ConfsegError("The label cap cannot be switched on while running. Start again.")
        self._thresholds = thresholds

    def __call__(self, rgb: Bytes) -> Masks:
        """Segment one H x W x 3 uint8 frame. The result stays valid after later calls."""
        _check_frame(rgb)
        thresholds = self._thresholds
        image = network_input(rgb, self.model.info.size)
        with self._running:
            outputs = self.backend.run({IMAGE: image[np.newaxis], **thresholds.graph_inputs()})
        probability = outputs.pop(PROBABILITY)[0] if self.probabilities else None
        planes = Planes(**{name: outputs[name][0, 0] for name in OUTPUTS}, probability=probability)
        if thresholds.refinement:
            planes = replace(planes, label=refine(planes, thresholds))
        return Masks(planes, (rgb.shape[1], rgb.shape[0]))

    def close(self) -> None:
        """Release the back end's device."""
        with self._running:
            self.backend.close()


def network_input(rgb: Bytes, size: Size) -> Bytes:
    """Stretch a frame to the network's input size."""
    return cast("Bytes", cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR))


def _check_frame(rgb: object) -> None:
    if not isinstance(rgb, np.ndarray):
        raise ConfsegError(f"A frame is an H x W x 3 uint8 array, not {type(rgb).__name__}.")
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        raise ConfsegError(f"A frame is an H x W x 3 uint8 array, not {rgb.shape} {rgb.dtype}.")
