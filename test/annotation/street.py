"""A street of flat colours, with the regions that SAM would give."""

import numpy as np

SKY, ASPHALT, PAVEMENT = (150, 190, 240), (90, 90, 94), (112, 110, 110)
GRASS, GRAVEL, CAR = (40, 140, 30), (200, 190, 175), (200, 30, 30)


def region(rows, columns):
    mask = np.zeros((180, 240), bool)
    mask[slice(*rows), slice(*columns)] = True
    return mask


ROAD = region((90, 180), (60, 180))
VEHICLE = region((80, 120), (100, 140))


def street(seed=0):
    """From the left: grass, pavement, road and gravel, under a sky and a wall of road colour."""
    rgb = np.full((180, 240, 3), SKY, np.uint8)
    rgb[40:90, :100] = ASPHALT
    rgb[90:, :30], rgb[90:, 30:60], rgb[ROAD], rgb[90:, 180:] = GRASS, PAVEMENT, ASPHALT, GRAVEL
    rgb[VEHICLE] = CAR
    rgb += np.random.default_rng(seed).integers(0, 4, rgb.shape, np.uint8)
    return rgb, {"objects": VEHICLE, "doubtful": np.zeros_like(ROAD), "ground": ROAD & ~VEHICLE}
