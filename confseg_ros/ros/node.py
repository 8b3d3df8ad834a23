"""The lifecycle node: its states and its parameters. `Session` does the work."""

import ctypes
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.io.decode import ENCODINGS
from confseg_ros.model.info import load_model
from confseg_ros.ros.outputs import Outputs
from confseg_ros.ros.process import given_parameters, spin
from confseg_ros.ros.session import Session
from confseg_ros.ros.settings import DECLARED, Settings, refuse_unknown, settings_from
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import BLOCKS, thresholds_from_parameters


class ConfsegNode(LifecycleNode):
    """Loads the model when it is configured, and segments while it is active."""

    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__("confseg")
        self._source = " + ".join(path.name for path in files) or "The command line"
        self._outputs = Outputs(self)
        self._loaded: tuple[Settings, Segmenter] | None = None
        self._session: Session | None = None
        self._declare(given_parameters(self, files, self.get_fully_qualified_name()))
        self.add_on_set_parameters_callback(self._on_set)

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Load the model and its thresholds, and build the engine if it is not cached."""
        return self._attempt(self._load)

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Start to follow the camera."""
        return self._attempt(self._start)

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Stop the vehicle and fall silent, which the watchdog takes up."""
        return self._attempt(self._stop)

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Release the model and its device."""
        return self._attempt(self.close)

    on_shutdown = on_cleanup

    def close(self) -> None:
        """Stop the vehicle and release all, from any state."""
        self._stop()
        if self._loaded:
            (_, segmenter), self._loaded = self._loaded, None
            segmenter.close()

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        """Say why a transition fails: rclpy swallows its exceptions."""
        try:
            step()
        except (ConfsegError, OSError) as error:
            self.get_logger().error(str(error))
        except Exception:  # noqa: BLE001
            self.get_logger().error(traceback.format_exc())
        else:
            return TransitionCallbackReturn.SUCCESS
        return TransitionCallbackReturn.FAILURE

    def _load(self) -> None:
        values = self._values()
        settings = settings_from(values, source=self._source)
        if settings.encoding and settings.encoding.lower() not in ENCODINGS:
            raise ConfsegError(
                f"{self._source}: `encoding` is {settings.encoding!r}. Use {', '.join(ENCODINGS)}."
            )
        if not any(name.startswith("thresholds.") for name in values):
            raise ConfsegError(
                "No thresholds were given, and they have no default. Add `--params-file` with the "
                f"file from `confseg calibrate`, or with the starter's: {STARTER_THRESHOLDS}"
            )
        model = load_model(Path(settings.model or STARTER_MODEL).expanduser())
        thresholds = thresholds_from_parameters(values, model, source=self._source)
        self.get_logger().info(f"Loading {model.path}. A first TensorRT build takes minutes.")
        segmenter = Segmenter(
            model,
            thresholds,
            settings.backend,
            precision=settings.precision,
            threads=settings.threads,
        )
        self.get_logger().info(
            f"Back end: {segmenter.backend.identity} ({segmenter.backend_reason})."
        )
        ctypes.CDLL(None).malloc_trim(0)  # glibc would keep what compiling the model needed.
        self._outputs.announce(segmenter.classes)
        self._loaded = settings, segmenter

    def _start(self) -> None:
        if self._loaded:
            self._session = Session(self, *self._loaded, self._outputs)

    def _stop(self) -> None:
        session, self._session = self._session, None
        if session and not session.close():
            self._loaded = None  # Releasing the device would wait for the hung frame for ever.
            raise ConfsegError("Inference hangs. Start the node again.")

    def _declare(self, given: dict[str, object]) -> None:
        refuse_unknown(given, BLOCKS, source=self._source)
        simulated = Parameter("use_sim_time", value=given.get("use_sim_time", False))
        if not self.set_parameters([simulated])[0].successful:
            raise ConfsegError(f"{self._source}: `use_sim_time` must be true or false.")
        defaults = {name: setting.default for name, setting in DECLARED.items()}
        for name, value in (defaults | given).items():
            if not self.has_parameter(name):
                meaning = DECLARED[name].metadata["meaning"] if name in DECLARED else ""
                # Dynamic, so that `1` serves for `1.0`; the readers check the types.
                descriptor = ParameterDescriptor(description=meaning, dynamic_typing=True)
                self.declare_parameter(name, value, descriptor)

    def _values(self) -> dict[str, object]:
        declared = self.get_parameters_by_prefix("")
        return {name: parameter.value for name, parameter in declared.items()}

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._change({parameter.name: parameter.value for parameter in parameters})
        except ConfsegError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change(self, changes: dict[str, object]) -> None:
        """Take new thresholds at any time, and all else only while no model is loaded."""
        values, source = self._values(), "The change"
        changed = [name for name, value in changes.items() if value != values.get(name)]
        if not self._loaded:
            settings_from(changes, source=source)
            return
        for name in changed:
            if not name.startswith("thresholds."):
                raise ConfsegError(
                    f"`{name}` is fixed while a model is loaded; only `thresholds.*` are not. "
                    "Change it in its file, and start again."
                )
        segmenter = self._loaded[1]
        segmenter.thresholds = thresholds_from_parameters(
            values | changes, segmenter.model, source=source
        )


def serve(files: list[Path]) -> None:
    """Bring the node up by itself, as Humble's launch cannot, and serve it to the end."""
    node = ConfsegNode(files)
    try:
        for transition in (node.trigger_configure, node.trigger_activate):
            if transition() != TransitionCallbackReturn.SUCCESS:
                raise SystemExit(1)
        spin(node)
    finally:
        node.close()
        node.destroy_node()
