"""What the scan adds to a frame: python -m benchmarks.scan_cost.

Each step is timed straight after inference, as in the node, on the starter's own masks.
"""

import time

import numpy as np

from benchmarks.scan_geometry import LENSES
from confseg_ros.navigation.drift import DriftMonitor, Reference, statistics
from confseg_ros.navigation.points import ground_points
from confseg_ros.navigation.scan import Scanner
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.scenes.panels import PATH
from confseg_ros.scenes.render import HANDLEBAR, render
from confseg_ros.scenes.ride import RATE, ride_pose
from confseg_ros.scenes.street import random_street

SIZE, VIEWS, REPEATS = (1280, 720), 20, 8


def main() -> None:
    """Print the median and the 95th percentile of each step, for each lens."""
    segment, street = Segmenter(), random_street(7000)
    reference = Reference.from_parameters(dict(segment.thresholds.certificate.drift))
    poses = [ride_pose(30 * second) for second in range(VIEWS)]
    print("lens | scan, ms | drift monitor, ms | points, ms (median, 95th percentile)")
    for name, lens in LENSES.items():
        scanner = Scanner(lens.scaled(SIZE), HANDLEBAR, drivable=(PATH,))
        monitor, clock = DriftMonitor(reference, segment.classes), []
        views = [(render(street, scanner.camera, pose)[0], pose.tilt) for pose in poses]
        for frame, (rgb, tilt) in enumerate(views * REPEATS):
            masks = segment(rgb)
            start = time.perf_counter()
            scanner(masks.native.label, tilt)
            scanned = time.perf_counter()
            monitor.update(statistics(rgb, masks.native, len(segment.classes)), frame / RATE)
            watched = time.perf_counter()
            ground_points(scanner, masks.label, tilt)
            clock.append((start, scanned, watched, time.perf_counter()))
        steps = np.percentile(np.diff(clock) * 1e3, (50, 95), axis=0).T
        print(name, *(f"{median:.2f}, {slow:.2f}" for median, slow in steps), sep=" | ")


if __name__ == "__main__":
    main()
