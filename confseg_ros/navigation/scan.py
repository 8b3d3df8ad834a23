"""The free range along each bearing: how far the ground shows as accepted path."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Floats, Size
from confseg_ros.camera import UPRIGHT, Camera, Mount, Tilt
from confseg_ros.errors import ConfsegError
from confseg_ros.navigation.stop import (
    BEAM_SPACING,
    RANGE_MAX,
    RANGE_MIN,
    STOP_HALF_ANGLE,
    STOP_RANGE,
    Scan,
)

FREE, UNSEEN, BLOCKED = 0, 1, 2

_STEP = 1.025
"""The ratio of one range that a beam looks at to the one before."""

_LATE = 1.5
"""A beam counts as seen if it comes into view within so many times the upright blind zone."""

_BUNDLE = 4
"""The lens model is computed for one guide among so many beams, and interpolated in between."""

_MOST_BEAMS = 401
_STRAY_ANGLE = 0.01
"""A patch that spans less than this, 10 cm at 10 m, is noise. A pole is thin but long."""

_STEEPEST = (Tilt(-0.5, 0.1), Tilt(0.0, 0.1), Tilt(0.5, 0.1))


class Scanner:
    """Walks each beam outwards over flat ground, and looks up every step in the label mask.

    Going from ground to image needs no undistortion, and lets the tilt change with every frame.
    """

    def __init__(
        self,
        camera: Camera,
        mount: Mount,
        *,
        drivable: tuple[int, ...],
        range_max: float = RANGE_MAX,
        stop_range: float = STOP_RANGE,
        masked: Sequence[float] = (),
    ) -> None:
        """Lay out the beams.

        Args:
            camera: The lens. Label masks may have any size, but must cover its whole image.
            mount: Its place above the origin of the scan's frame.
            drivable: The ids of the classes that count as free.
            range_max: How far to look.
            stop_range: Where a mark stops the vehicle, as the stop scan's do.
            masked: Left, top, right and bottom of each box in which the camera sees the vehicle
                itself, as fractions of the image.
        """
        if not (mount.height > 0 and RANGE_MIN < range_max < math.inf):
            raise ConfsegError(
                f"The camera's height is {mount.height:g} m and the scan's range {range_max:g} m. "
                f"Set a height above the ground, and a range beyond {RANGE_MIN} m."
            )
        self.camera, self.mount, self.range_max = camera, mount, range_max
        self.drivable, self._stop_range, self._boxes = drivable, stop_range, masked_boxes(masked)
        self._states = np.full(256, BLOCKED, np.uint8)
        self._states[list(drivable)] = FREE

        x, y = camera.sample_rays()
        self._widest = float(np.nanmax(np.hypot(x, y)))
        self._rays = np.stack([x.ravel(), y.ravel(), np.ones(x.size)])
        self._angle_min, self._spacing, count = self._fan()
        self._sines = np.abs(np.sin(self._angle_min + self._spacing * np.arange(count)))
        # Each lies in the middle of its bundle, and one more bundle lies past either end.
        guides = _BUNDLE * np.arange(-1, count // _BUNDLE + 2) + (_BUNDLE - 1) / 2
        bearings = self._angle_min + self._spacing * guides
        self._guides = np.stack([np.cos(bearings), np.sin(bearings)])
        nearest = min(np.abs(self._footprint(tilt)).min(initial=range_max) for tilt in _STEEPEST)
        steps = math.ceil(math.log(range_max / max(0.9 * nearest, 2 * RANGE_MIN), _STEP))
        self._ranges = (range_max * _STEP ** np.arange(-max(steps, 1), 1.0)).astype(np.float32)

        seen = self._look(self._blank(camera.size), UPRIGHT)[count // 2] == FREE
        blind = self._ranges[seen.argmax()]
        late = min(max(_LATE * blind, stop_range), range_max)
        self._late = int(np.searchsorted(self._ranges, np.float32(late)))
        if not seen[self._late :].all():
            raise ConfsegError(
                f"With this mount (height {mount.height:g} m, pitch {math.degrees(mount.pitch):g} "
                f"degrees downwards) and masked region, the camera does not see the ground ahead "
                f"of it all the way to {range_max:g} m. Check them, or shorten the scan's range."
            )

    def __call__(self, label: Bytes, tilt: Tilt = UPRIGHT) -> Scan:
        """Scan one frame's label mask, taken while the vehicle was tilted so."""
        states = self._look(self.pixel_states(label), tilt)
        first = states.argmax(1)
        blocked = states[np.arange(len(states)), first] == BLOCKED
        # Collision Monitor drives on through beams that are NaN, so the middle one must not be.
        middle = len(states) // 2
        if states[middle, self._late : first[middle] if blocked[middle] else None].any():
            raise ConfsegError(
                f"At a lean of {math.degrees(tilt.lean):.0f} and a pitch of "
                f"{math.degrees(tilt.pitch):.0f} degrees the camera does not see the way. "
                "If the vehicle is upright, check how the IMU is mounted."
            )
        # A costmap clears all along a free beam, so one that is seen only in part must not be.
        whole = ~states[:, self._late :].any(1)
        ranges = np.where(whole, np.float32(np.inf), np.float32(np.nan))
        # The edge lies between the first blocked step and the one before.
        np.copyto(ranges, self._ranges[first] * _STEP**-0.5, where=blocked)
        # What reaches into the blind zone may stand anywhere in it. In the vehicle's way it must
        # stop the vehicle, even where the blind zone is longer than the stop zone.
        footless = blocked & (first == (states != UNSEEN).argmax(1))
        aside = self._ranges[first] * self._sines
        in_the_way = footless & (aside < self._stop_range * math.sin(STOP_HALF_ANGLE))
        np.minimum(ranges, self._stop_range, out=ranges, where=in_the_way)
        return Scan(self._angle_min, self._spacing, self.range_max, ranges)

    def pixel_states(self, label: Bytes) -> Bytes:
        """Give FREE, UNSEEN or BLOCKED for each pixel, with stray blocked pixels freed."""
        states = np.asarray(cv2.LUT(label, self._states), np.uint8)
        self._fill_masked(states, FREE)
        width = _STRAY_ANGLE * self.camera.focal[0] * label.shape[1] / self.camera.size[0]
        longest = 4 * max(width - 1, 1)
        outlines, tree = cv2.findContours(states, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        # An outline with a parent is a hole in an obstacle, not a patch.
        strays = [o for at, o in enumerate(outlines) if len(o) <= longest and tree[0, at, 3] < 0]
        cv2.fillPoly(states, strays, (FREE,))
        return self._fill_masked(states, UNSEEN)

    def _look(self, states: Bytes, tilt: Tilt) -> Bytes:
        """Give the state of each step (columns) of each beam (rows)."""
        axes, position = self.mount.placed(tilt)
        if not position[2] > 0:
            return np.full((len(self._sines), len(self._ranges)), UNSEEN, np.uint8)
        # A ground point, range * direction - position, lies on the same ray when divided by range.
        beams = (axes[:2].T @ self._guides).astype(np.float32)
        steps = (position @ axes).astype(np.float32)[:, None] / self._ranges
        x, y, depth = beams[:, :, None] - steps[:, None, :]
        np.maximum(depth, 1e-6, out=depth)
        x /= depth
        y /= depth
        camera = self.camera.scaled((states.shape[1], states.shape[0]))
        with np.errstate(all="ignore"):
            # Past the image's widest ray a lens model can turn back into the image.
            x[x * x + y * y > self._widest**2] = np.nan
            pixels = cv2.merge(camera.project(x, y))
        pixels = cv2.resize(pixels, None, fx=1, fy=_BUNDLE)[_BUNDLE:][: len(self._sines)]
        cv2.patchNaNs(pixels, -9)
        seen = cv2.remap(states, pixels, None, cv2.INTER_NEAREST, borderValue=(UNSEEN,))
        return np.asarray(seen, np.uint8)

    def _footprint(self, tilt: Tilt) -> Floats:
        """Give the ground that a sample of the pixels sees, as complex numbers x + iy."""
        axes, position = self.mount.placed(tilt)
        rays = axes @ self._rays
        rays = rays[:, rays[2] < 0]
        x, y, _ = position[:, None] - rays * position[2] / rays[2]
        ground: Floats = x + 1j * y
        return ground

    def _fan(self) -> tuple[float, float, int]:
        """Give the first bearing, spacing and number of beams that span the upright view."""
        turned = np.angle(self._footprint(UPRIGHT) * np.exp(-1j * self.mount.yaw))
        half = min(float(np.abs(turned).max(initial=STOP_HALF_ANGLE)), math.pi / 2)
        side = min(math.ceil(half / BEAM_SPACING), _MOST_BEAMS // 2)
        spacing = max(BEAM_SPACING, half / side)
        return self.mount.yaw - side * spacing, spacing, 2 * side + 1

    def _blank(self, size: Size) -> Bytes:
        return self._fill_masked(np.full(size[::-1], FREE, np.uint8), UNSEEN)

    def _fill_masked(self, states: Bytes, state: int) -> Bytes:
        height, width = states.shape
        for left, top, right, bottom in self._boxes:
            rows = slice(int(top * height), math.ceil(bottom * height))
            states[rows, int(left * width) : math.ceil(right * width)] = state
        return states


def masked_boxes(masked: Sequence[float]) -> list[Sequence[float]]:
    """Cut the flat list into boxes, or say which of them is not one."""
    boxes = [masked[start : start + 4] for start in range(0, len(masked), 4)]
    for box in boxes:
        if not (len(box) == 4 and 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
            raise ConfsegError(
                f"The masked box {list(box)} is not left, top, right and bottom as fractions of "
                "the image. The bottom fifth, for example, is 0.0, 0.8, 1.0, 1.0."
            )
    return boxes
