"""An active node: it follows the camera, keeps the heartbeat and reports."""

import time

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from confseg_ros.ros.follower import Follower
from confseg_ros.ros.health import calibration_summary, drift_summary
from confseg_ros.ros.messages import diagnostics_message
from confseg_ros.ros.outputs import Outputs
from confseg_ros.ros.pipeline import Arrival, Pipeline
from confseg_ros.ros.process import BEAT, steady_timer
from confseg_ros.ros.settings import Settings
from confseg_ros.ros.worker import Worker
from confseg_ros.runtime.segmenter import Segmenter

_FOLLOW_PERIOD, _REPORT_PERIOD, _HUNG = 0.1, 1.0, 5.0
_NO_MOUNT = "there is no scan until `mount.height` is set"


class Session:
    """All that runs between activation and deactivation.

    Its callbacks are short, and frames are worked on by another thread, so that the heartbeat
    goes on however slow the model is.
    """

    def __init__(
        self, node: Node, settings: Settings, segmenter: Segmenter, outputs: Outputs
    ) -> None:
        self._node, self._settings, self._segmenter = node, settings, segmenter
        self._diagnostics = outputs.diagnostics
        self._pipeline = pipeline = Pipeline(node, settings, segmenter, outputs)
        self._worker = Worker(pipeline)
        topic = node.resolve_topic_name("image")
        self._camera = Follower(node, topic, [Image, CompressedImage], self._on_frame)
        self._followers = [*(pipeline.ground.followers if pipeline.ground else ()), self._camera]
        self._faults: dict[str, str] = {}
        self._logged: object = None
        self._timers = [
            steady_timer(node, BEAT, self._beat),
            steady_timer(node, _FOLLOW_PERIOD, self._follow),
            steady_timer(node, _REPORT_PERIOD, self._report),
        ]
        self._follow()

    def close(self) -> bool:
        """Stop the vehicle and then the work. Return whether the frame in hand ended."""
        self._pipeline.gate.close()
        for timer in self._timers:
            self._node.destroy_timer(timer)
        for follower in self._followers:
            follower.close()
        return self._worker.stop(_HUNG)

    def _on_frame(self, message: Image | CompressedImage) -> None:
        now = time.monotonic()
        self._pipeline.gate.frame_arrived(now)
        self._pipeline.health.frame_arrived(
            now, displaced=self._worker.offer(Arrival(message, now))
        )

    def _follow(self) -> None:
        for follower in self._followers:
            follower.follow()

    def _beat(self) -> None:
        if self._worker.failure:
            raise self._worker.failure
        before, self._faults = self._faults, self._pipeline.gate.beat()
        if before.keys() != self._faults.keys():
            self._diagnose()

    def _report(self) -> None:
        """Publish the diagnostics, and log the state if it is not the one last logged."""
        self._diagnose()
        state = list(self._faults), "camera" in self._faults and self._camera.silence()
        if state != self._logged:
            self._logged, logger = state, self._node.get_logger()
            level, summary = self._summary()
            if level == DiagnosticStatus.OK:
                logger.info(summary)
            else:
                logger.warning(summary)

    def _summary(self) -> tuple[bytes, str]:
        faults = dict(self._faults)
        if "camera" in faults:
            faults["camera"] += f" ({self._camera.silence()})"
        if "unanswered" in faults and self._pipeline.health.last_bad:
            faults["unanswered"] += f" (last bad frame: {self._pipeline.health.last_bad})"
        notes = ["`bench` is on, so the bound may not hold"] if self._settings.bench else []
        notes += [] if self._pipeline.ground else [_NO_MOUNT]
        if faults:
            return DiagnosticStatus.ERROR, f"Not trusted: {'; '.join([*faults.values(), *notes])}"
        if notes:
            return DiagnosticStatus.WARN, f"Trusted, but {'; '.join(notes)}"
        return DiagnosticStatus.OK, "Trusted"

    def _diagnose(self) -> None:
        pipeline, segmenter = self._pipeline, self._segmenter
        values = {
            "trusted": str(not self._faults).lower(),
            "faults": " ".join(self._faults),
            "stops": pipeline.gate.stops,
            "last stop": pipeline.gate.last_stop,
            "back end": segmenter.backend.identity,
            "model": segmenter.model_path,
            "certified": f"no: {doubts}" if (doubts := pipeline.doubts()) else "yes",
            "calibration": calibration_summary(segmenter.thresholds),
            "drift": drift_summary(pipeline.drift),
            "scan": "on" if pipeline.ground else _NO_MOUNT,
            **pipeline.health.values(time.monotonic(), segmenter.classes),
        }
        self._diagnostics.publish(diagnostics_message(self._node, *self._summary(), values))
