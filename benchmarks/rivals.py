"""The two usual ways to write this node's work, each from an RGB frame to three masks."""

import math
import os

import cv2
import numpy as np
import torch
from scipy.special import digamma
from torch.nn import functional

from confseg_ros.arrays import Bytes
from confseg_ros.export.normalisation import MEAN, STD
from confseg_ros.model.assemble import IMAGE, split
from confseg_ros.model.info import Model
from confseg_ros.runtime.thresholds import Thresholds

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read as the library loads.
import onnxruntime

ThreeMasks = tuple[Bytes, Bytes, Bytes]


class OnnxRuntimeNode:
    """ONNX Runtime for the network; float32 NumPy, SciPy and OpenCV for the rest."""

    def __init__(self, model: Model, thresholds: Thresholds) -> None:
        self._session = onnxruntime.InferenceSession(split(model.proto)[0].SerializeToString())
        self._size, self._table = model.info.size, thresholds.table()

    def __call__(self, rgb: Bytes) -> ThreeMasks:
        """Return label, uncertainty and reject masks."""
        coarse = self._session.run(None, {IMAGE: cv2.resize(rgb, self._size)[None]})[0][0]
        logits = np.stack([cv2.resize(plane, self._size) for plane in coarse])
        # These ufuncs are vectorised, where np.logaddexp is not.
        alpha = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) + 1
        strength = alpha.sum(0)
        mean = alpha / strength
        total = -(mean * np.log(mean)).sum(0)
        aleatoric = digamma(strength + 1) - (mean * digamma(alpha + 1)).sum(0)
        predicted = logits.argmax(0)
        accepted = aleatoric <= self._table[0][predicted]
        accepted &= total - aleatoric <= self._table[1][predicted]
        accepted &= np.isfinite(logits).all(0)
        label = np.where(accepted, predicted.astype(np.uint8), np.uint8(255))
        uncertainty = cv2.convertScaleAbs(total, alpha=255 / math.log(len(logits)))
        return _at_camera_size(label, uncertainty, rgb)


class EagerTorchNode:
    """PyTorch for network and scores, channels last; the network is in FP16 on a GPU."""

    def __init__(
        self, network: torch.nn.Module, model: Model, thresholds: Thresholds, device: str
    ) -> None:
        self._dtype = torch.float16 if device == "cuda" else torch.float32
        self._network = network.eval().to(device, self._dtype, memory_format=torch.channels_last)
        self._size, self._device = model.info.size, device
        self._table = torch.tensor(thresholds.table(), device=device)
        self._mean, self._std = torch.tensor([MEAN, STD], device=device).view(2, 3, 1, 1) * 255

    @torch.inference_mode()
    def __call__(self, rgb: Bytes) -> ThreeMasks:
        """Return label, uncertainty and reject masks."""
        pixels = torch.from_numpy(cv2.resize(rgb, self._size)).to(self._device)
        image = (pixels[None].permute(0, 3, 1, 2) - self._mean) / self._std
        coarse = self._network(image.to(self._dtype)).float().contiguous()
        logits = functional.interpolate(coarse, self._size[::-1], mode="bilinear")[0]
        alpha = functional.softplus(logits) + 1
        strength = alpha.sum(0)
        mean = alpha / strength
        total = -(mean * mean.log()).sum(0)
        aleatoric = (strength + 1).digamma() - (mean * (alpha + 1).digamma()).sum(0)
        predicted = logits.max(0).indices  # Several times as fast as argmax on this axis.
        accepted = aleatoric <= self._table[0][predicted]
        accepted &= total - aleatoric <= self._table[1][predicted]
        accepted &= logits.sum(0).isfinite()
        label = torch.where(accepted, predicted.byte(), 255)
        uncertainty = (total * (255 / math.log(len(logits)))).round().byte()
        return _at_camera_size(label.cpu().numpy(), uncertainty.cpu().numpy(), rgb)


def _at_camera_size(label: Bytes, uncertainty: Bytes, rgb: Bytes) -> ThreeMasks:
    label, uncertainty = (
        cv2.resize(plane, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for plane in (label, uncertainty)
    )
    return label, uncertainty, cv2.compare(label, 255, cv2.CMP_EQ)
