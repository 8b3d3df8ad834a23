import base64
from html.parser import HTMLParser

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.evaluation.charts import Axis, Series, chart
from confseg_ros.evaluation.gallery import Candidate, Shortlist
from confseg_ros.io.dataset import write_sample
from confseg_ros.io.frames import Frame
from test.evaluation.footage import bands, murky, write_dataset
from test.networks import colour_model


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_and_the_page_needs_no_other_file(evaluate, tmp_path):
    classes = ("<b>x</b>", "{{ 7 }} & é", "items")
    model = colour_model(tmp_path / "<i>model.onnx", classes)
    for ride in ("<b>ride", "items"):
        write_sample(tmp_path / "<u>data", ride, '"><b>frame', *murky(len(ride)))
    result = evaluate(tmp_path / "<u>data", "--alpha", 0.01, model=model, thresholds=None)
    page = Page(result.html)
    assert not {tag for tag, _ in page.tags} & {"b", "u", "script", "link"}
    for name in (*classes, '<b>ride/"><b>frame', "<i>model.onnx", "<u>data"):
        assert name in page.text
    links = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    assert links
    assert all(link.startswith("data:image/jpeg") for link in links)


def test_the_verdict_comes_first_and_the_papers_figures_follow(evaluate, tmp_path):
    result = evaluate(write_dataset(tmp_path / "data", [bands(200)] * 4), "--alpha", 0.01)
    text = Page(result.html.partition("<body>")[2]).text
    parts = (
        "Error bound broken",
        "Risk against coverage",
        "Reliability",
        "Over time",
        "worth a look",
    )
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert all(f"Figure {number}" in text for number in (3, 4, 5, 6))


def test_the_worst_frame_is_pictured_with_its_errors_marked(evaluate, tmp_path):
    frames = [bands(64 * rows) for rows in (1, 0, 8, 2, 0)]
    result = evaluate(write_dataset(tmp_path / "data", frames))
    worst = [(frame["name"], frame["reason"]) for frame in result.report["worst_frames"]]
    assert worst == [(f"ride0/f{index}", "missed") for index in (2, 3, 0)]
    url = next(a["src"] for _, a in Page(result.html).tags if "and wrong" in a.get("alt", ""))
    jpeg = np.frombuffer(base64.b64decode(url.partition(",")[2]), np.uint8)
    marked = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[:, 32, 2] > 190
    assert np.flatnonzero(marked).tolist() == list(range(8))


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=200))
def test_the_shortlist_starts_with_the_worst_frame_and_holds_no_neighbours(shares):
    shortlist = Shortlist(frames=300)
    for position, share in enumerate(shares):
        frame = Frame("", "ride", 0, None)
        shortlist.offer(Candidate("wrong", share, position, frame))
        shortlist.offer(Candidate("sudden", 1.001 - share, position, frame))
    chosen = shortlist.chosen(("wrong", "sudden"))
    assert chosen[0].share == max(shares)
    assert len(chosen) <= 6
    assert (np.diff(sorted(one.position for one in chosen)) > 10).all()


@given(st.lists(st.tuples(*[st.just(0) | st.floats(1e-9, 1e7)] * 2), max_size=5))
def test_a_chart_keeps_any_data_inside_its_axes(points):
    drawn = chart("", "", Axis("x"), Axis("y", percent=True), [Series("", "", points)])
    left, top, right, bottom = drawn.box
    for x, y in (point for series in drawn.series for point in series.points):
        assert left <= x <= right
        assert top <= y <= bottom
    assert 3 <= len({text for _, text in drawn.y_ticks}) == len(drawn.y_ticks) <= 7
