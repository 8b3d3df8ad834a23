"""Other mounts, lenses, light and cameras, imitated on a labelled frame."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from confseg_ros.arrays import IGNORED, Bytes, Size

_ZOOM = (0.65, 1.9)
_STRETCH = (0.8, 1.25)
_LEAN_DEGREES = 7.0  # One standard deviation.


def random_crop(rgb: Bytes, label: Bytes, size: Size, rng: Generator) -> tuple[Bytes, Bytes]:
    """Zoom, stretch, lean and perhaps mirror a frame, and cut a piece out of it."""
    zoom = log_uniform(rng, *_ZOOM)
    scale = np.array([zoom * log_uniform(rng, *_STRETCH), zoom])
    lean = math.radians(rng.normal(0, _LEAN_DEGREES))
    rotation = np.array([[math.cos(lean), -math.sin(lean)], [math.sin(lean), math.cos(lean)]])
    linear = rotation @ np.diag(scale * [rng.choice([-1, 1]), 1])

    half_frame, half_crop = np.array(label.shape[::-1]) / 2, np.array(size) / 2
    room = np.abs(half_frame - half_crop / scale)
    # The clip shows a frame's edges more often than a uniform draw would.
    centre = half_frame + room * np.clip(rng.uniform(-1.2, 1.2, 2), -1, 1)
    matrix = np.column_stack([linear, half_crop - linear @ centre])
    picture: Any = cv2.warpAffine(rgb, matrix, size, borderMode=cv2.BORDER_REFLECT)
    truth: Any = cv2.warpAffine(label, matrix, size, flags=cv2.INTER_NEAREST, borderValue=[IGNORED])
    return picture, truth


def random_look(rgb: Bytes, rng: Generator) -> Bytes:
    """Change the colour, exposure, light, sharpness, noise and compression."""
    picture: Any = rgb
    changes = ((_colour, 0.8), (_exposure, 0.85), (_light, 0.4), (_focus, 0.35), (_sensor, 0.3))
    for change, chance in changes:
        if rng.random() < chance:
            picture = change(picture, rng)
    return np.asarray(picture)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a factor that is as likely to halve as to double."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _colour(rgb: Bytes, rng: Generator) -> cv2.typing.MatLike:
    """Scale the saturation, and turn the hue about the grey axis."""
    saturation = 0.0 if rng.random() < 0.05 else log_uniform(rng, 0.5, 2.0)
    turn = cv2.Rodrigues(np.full(3, rng.normal(0, 0.3) / math.sqrt(3)))[0]
    grey = np.full((3, 3), 1 / 3)
    return cv2.transform(rgb, grey + saturation * (turn - grey))


def _exposure(rgb: Bytes, rng: Generator) -> cv2.typing.MatLike:
    """Apply a tone curve: gamma, gain, white balance, and haze or crushed blacks."""
    levels = np.linspace(0, 1, 256)[:, np.newaxis] ** log_uniform(rng, 0.6, 1.6)
    dusk = rng.uniform(0.3, 0.7) if rng.random() < 0.12 else 1.0
    gain = dusk * log_uniform(rng, 0.7, 1.5) * np.exp(rng.normal(0, 0.07, 3))
    black = rng.uniform(-0.06, 0.12) * dusk
    curve = np.clip(black + (1 - black) * levels * gain, 0, 1)
    return cv2.LUT(rgb, np.rint(curve * 255).astype(np.uint8)[np.newaxis])


def _light(rgb: Bytes, rng: Generator) -> cv2.typing.MatLike:
    """Light the scene unevenly: a soft tinted glow, or the hard shadows of a sunny day."""
    size = rgb.shape[1::-1]
    if rng.random() < 0.5:
        gains = np.exp(rng.normal(0, 0.3, (3, 3, 1)) + rng.normal(0, 0.05, (3, 3, 3)))
        field = cv2.resize(np.clip(gains * 100, 0, 255).astype(np.uint8), size)
    else:
        noise = rng.integers(256, size=(rng.integers(3, 24), rng.integers(2, 10)), dtype=np.uint8)
        blobs = cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
        sun = np.clip((np.arange(256) - rng.uniform(60, 140)) / rng.uniform(5, 40), 0, 1)
        shade = rng.uniform(35, 70) * np.array([0.9, 1.0, 1.15])  # The sky lights shadows blue.
        curve = shade + sun[:, np.newaxis] * (110 - shade)
        field = cv2.LUT(cv2.merge([blobs] * 3), curve.astype(np.uint8)[np.newaxis])
    return cv2.multiply(rgb, field, scale=0.01)


def _focus(rgb: Bytes, rng: Generator) -> cv2.typing.MatLike:
    """Smear by motion, blur, or sharpen as action cameras do."""
    kind = rng.integers(3)
    if kind == 0:
        streak, (x, y) = np.zeros((7, 7), np.float32), rng.integers(1, 6, 2).tolist()
        cv2.line(streak, (x, y), (6 - x, 6 - y), [1.0])
        return cv2.filter2D(rgb, -1, streak / streak.sum())
    blurred = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 1.5))
    amount = rng.uniform(0.5, 2.0)
    return blurred if kind == 1 else cv2.addWeighted(rgb, 1 + amount, blurred, -amount, 0)


def _sensor(rgb: Bytes, rng: Generator) -> cv2.typing.MatLike:
    """Add noise, or JPEG's artefacts."""
    if rng.random() < 0.5:
        noise = np.frombuffer(rng.bytes(rgb.size), np.uint8).reshape(rgb.shape)
        strength = rng.uniform(0.02, 0.14)
        return cv2.addWeighted(rgb, 1, noise, strength, -127.5 * strength)
    _, data = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
