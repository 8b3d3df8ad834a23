import numpy as np

from confseg_ros.io.drawing import PALETTE, colourise, panel
from test.io.recordings import noise


def test_every_id_has_a_colour_of_its_own():
    assert np.array_equal(colourise(np.arange(256, dtype=np.uint8)[None])[0], PALETTE)
    assert len(np.unique(PALETTE, axis=0)) == 256


def test_a_panel_shows_the_frame_and_leaves_it_unchanged():
    rgb, plane = noise(0, (80, 60)), np.full((60, 80), 255, np.uint8)
    picture = panel(rgb, plane, plane, plane)
    assert picture.shape == (120, 160, 3)
    assert np.array_equal(picture[30:60, :80], rgb[30:])
    assert np.array_equal(rgb, noise(0, (80, 60)))
