"""The TensorRT back end: an engine from the cache or the builder, checked before it is used."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from numpy.typing import NDArray

from confseg_ros.errors import ConfsegError
from confseg_ros.model.assemble import extract
from confseg_ros.model.info import Model
from confseg_ros.model.precision import is_quantised, with_half_network
from confseg_ros.model.tail import OUTPUTS
from confseg_ros.runtime.backend import DeviceLostError, InferenceError, Tensors
from confseg_ros.runtime.tensorrt.build import Recipe, build_plan, recipe_for
from confseg_ros.runtime.tensorrt.cache import engine_path, keep_plan, read_plan
from confseg_ros.runtime.tensorrt.check import find_fault
from confseg_ros.runtime.tensorrt.device import Device
from confseg_ros.runtime.tensorrt.engine import Engine
from confseg_ros.runtime.tensorrt.library import Library, load_library

_log = logging.getLogger(__name__)


class TensorRtBackend:
    """Runs the whole graph as one engine: the network in fp16 or fp32, and the tail in fp32.

    Attributes:
        built: Whether the engine was built just now, and not found in the cache.
        engine_file: Where the engine is kept, or None if the cache cannot be written.
    """

    name = "tensorrt"

    def __init__(
        self, model: Model, *, precision: str = "auto", outputs: Sequence[str] = OUTPUTS
    ) -> None:
        library, device = load_library(), Device()
        self.precision = _choose_precision(library, model, precision)
        self.identity = f"{library.name} {self.precision} {device.description}"
        recipe = model_recipe(library, model, self.precision, outputs)
        path = engine_path(recipe, library=library.name, device=device.description)

        self.built, kept = False, True
        engine = None
        if plan := read_plan(path):
            try:
                engine = self._checked(Engine(library, device, plan), model)
            except DeviceLostError:
                raise
            except InferenceError as error:
                _log.warning("The cached engine %s is unusable. %s", path, error)
        if engine is None:
            _log.warning("Building an engine for %s. This can take minutes, once.", self.identity)
            plan = build_plan(library, recipe)
            engine = self._checked(Engine(library, device, plan), model)
            self.built, kept = True, keep_plan(path, plan)
        self._engine = engine
        self.engine_file = path if kept else None

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> Tensors:
        """Return the graph's outputs by name."""
        return self._engine.run(inputs)

    def close(self) -> None:
        """Give the GPU's memory back."""
        self._engine.close()

    def _checked(self, engine: Engine, model: Model) -> Engine:
        with ExitStack() as unless_it_passes:
            unless_it_passes.callback(engine.close)
            if fault := find_fault(engine.run, model):
                remedy = "precision fp32" if self.precision == "fp16" else "another TensorRT"
                raise InferenceError(
                    f"The engine for {model.path} ({self.identity}) disagrees with the CPU: "
                    f"{fault}. It will not be used. Try {remedy}."
                )
            unless_it_passes.pop_all()
        return engine


def model_recipe(
    library: Library, model: Model, precision: str, outputs: Sequence[str] = OUTPUTS
) -> Recipe:
    """Return what the builder needs for a model in "fp16" or "fp32"."""
    proto = with_half_network(model.proto) if precision == "fp16" else model.proto
    wanted = (value for value in proto.graph.output if value.name in outputs)
    return recipe_for(library, extract(proto, wanted))


def _choose_precision(library: Library, model: Model, asked: str) -> str:
    # Without strong typing, an FP16 build may move the tail to float16 as well.
    half = library.strongly_typed and not is_quantised(model.proto)
    offered = ("fp16", "fp32") if half else ("fp32",)
    if asked not in ("auto", *offered):
        raise ConfsegError(
            f"{library.name} runs this model in {' or '.join(offered)}, not {asked}."
        )
    return offered[0] if asked == "auto" else asked
