"""A model of Nav2's ObstacleLayer, for trying the shipped settings: it clears, then marks."""

import numpy as np


class Costmap:
    """The lethal cells of every obstacle layer in a costmap's settings, as the vehicle moves."""

    def __init__(self, settings):
        self._cell = settings["resolution"]
        layers = [settings[name] for name in settings["plugins"]]
        self._layers = [(layer["confseg"], set()) for layer in layers if "confseg" in layer]

    @property
    def marks(self):
        """Give the lethal cells' places, as x + iy."""
        return np.array([cell for _, cells in self._layers for cell in cells]) * self._cell

    def update(self, scan, place):
        seen = ~np.isnan(scan.ranges)
        ranges = np.minimum(scan.ranges[seen], scan.range_max)
        directions = np.exp(1j * scan.bearings[seen])

        def cells(points):
            return set(np.round((place + points) / self._cell).tolist())

        for source, lethal in self._layers:
            near, far = source["raytrace_min_range"], source["raytrace_max_range"]
            steps = np.arange(near, far, self._cell / 2)
            swept = (steps * directions[:, None])[steps <= ranges[:, None]]
            lethal.difference_update(cells(swept))
            near, far = source["obstacle_min_range"], source["obstacle_max_range"]
            lethal.update(cells((ranges * directions)[(ranges >= near) & (ranges <= far)]))
