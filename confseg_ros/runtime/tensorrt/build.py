"""From an ONNX graph to a serialised engine. TensorRT-RTX does this with no GPU."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import onnx
from tqdm import tqdm

from confseg_ros.errors import ConfsegError
from confseg_ros.model.precision import is_quantised
from confseg_ros.runtime.tensorrt.library import Library

_REDRAW_SECONDS = 0.5


@dataclass(frozen=True)
class Recipe:
    """Everything that the builder is given.

    Attributes:
        graph: The serialised ONNX model, whose types set the precision.
        network_flag: A member of `NetworkDefinitionCreationFlag`, by name.
        builder_flags: Members of `BuilderFlag`, by name. All others are off, TF32 among them.
    """

    graph: bytes
    network_flag: str
    builder_flags: tuple[str, ...]


def recipe_for(library: Library, proto: onnx.ModelProto) -> Recipe:
    """Choose this TensorRT's options. Their bits move between generations, so they go by name."""
    # STRICT_NANS keeps a NaN logit visible to the tail. RTX can only be captured in a CUDA graph
    # with REQUIRE_USER_ALLOCATION.
    wanted = ("STRICT_NANS", "REQUIRE_USER_ALLOCATION")
    flags = tuple(name for name in wanted if hasattr(library.api.BuilderFlag, name))
    if library.strongly_typed:
        return Recipe(proto.SerializeToString(), "STRONGLY_TYPED", flags)
    if is_quantised(proto):
        flags += ("INT8",)
    return Recipe(proto.SerializeToString(), "EXPLICIT_BATCH", flags)


def build_plan(library: Library, recipe: Recipe) -> bytes:
    """Build an engine, with its progress on the terminal. Ctrl-C cancels, from TensorRT 10 on.

    Raises:
        ConfsegError: If TensorRT cannot parse or build the graph.
    """
    progress = _Progress()
    # The builder has a thread of its own, so that this one can draw and see Ctrl-C.
    with (
        tqdm(bar_format="Building the engine [{elapsed}] {desc}", disable=None, leave=False) as bar,
        ThreadPoolExecutor(max_workers=1) as pool,
    ):
        try:
            build = pool.submit(_build, library, recipe, progress)
            while wait([build], timeout=_REDRAW_SECONDS).not_done:
                bar.set_description_str(str(progress))
        finally:
            progress.wanted = False
    return build.result()


def _build(library: Library, recipe: Recipe, progress: "_Progress") -> bytes:
    api = library.api
    builder = library.start("Builder")
    network = builder.create_network(
        1 << int(getattr(api.NetworkDefinitionCreationFlag, recipe.network_flag))
    )
    parser = api.OnnxParser(network, library.logger)
    if not parser.parse(recipe.graph):
        reasons = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise ConfsegError(
            f"{library.name} cannot read the model: {reasons}. "
            "Export the network without that operator, or use the cpu back end."
        )
    config = builder.create_builder_config()
    config.flags = sum(1 << int(getattr(api.BuilderFlag, name)) for name in recipe.builder_flags)
    if hasattr(api, "IProgressMonitor"):
        monitor = progress.monitor(api)
        config.progress_monitor = monitor
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise ConfsegError(
            f"{library.name} could not build the engine, and gives its reason above. "
            "If memory ran out, stop other programs and run `confseg engine`."
        )
    return bytes(plan)


class _Progress:
    """The builder's open phases, which its threads report and the waiting thread draws."""

    def __init__(self) -> None:
        self.wanted = True
        self.phases: dict[str, tuple[int, int]] = {}

    def __str__(self) -> str:
        phases = self.phases.copy().items()
        return " > ".join(f"{name} {done}/{steps}" for name, (done, steps) in phases)

    def monitor(self, api: Any) -> object:  # noqa: ANN401
        """Return the `IProgressMonitor` to give the builder."""
        progress, phases = self, self.phases

        class Monitor(api.IProgressMonitor):  # type: ignore[misc]
            def phase_start(self, name: str, _parent: str | None, steps: int) -> None:
                phases[name] = (0, steps)

            def step_complete(self, name: str, step: int) -> bool:
                if name in phases:
                    phases[name] = (step + 1, phases[name][1])
                return progress.wanted

            def phase_finish(self, name: str) -> None:
                phases.pop(name, None)

        return Monitor()
