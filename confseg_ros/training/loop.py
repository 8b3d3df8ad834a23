"""The training loop, in one process or in all that Accelerate started."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from confseg_ros.errors import ConfsegError
from confseg_ros.io.dataset import Sample
from confseg_ros.runtime.cpu import cpu_precisions
from confseg_ros.training import losses, stages
from confseg_ros.training.checkpoint import (
    BASELINE,
    LATEST,
    Checkpoint,
    load_checkpoint,
    save_checkpoint,
)
from confseg_ros.training.examples import Examples
from confseg_ros.training.networks import normalise
from confseg_ros.training.stages import Phase
from confseg_ros.training.validation import class_ious, validation_pixels

SAVE_SECONDS = 60.0

_PIXELS = 8192  # Drawn from each example for the loss.
_MAX_GRADIENT_NORM = 1.0
_GPU_LOADER_WORKERS = 4

_Loss = Callable[[Tensor, Tensor, int], Tensor]


def start_accelerator(precision: str) -> Accelerator:
    """Join the launcher's processes, if any; "auto" is the device's fastest precision."""
    gpu = torch.cuda.is_available()
    if precision == "auto" and gpu:
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    elif precision == "auto":
        precision = "bf16" if "bf16" in cpu_precisions() else "fp32"
    elif precision == "fp16" and not gpu:
        raise ConfsegError("Training in fp16 needs a GPU, and there is none. Use bf16 or fp32.")
    return Accelerator(
        cpu=not gpu,
        mixed_precision="no" if precision == "fp32" else precision,
        kwargs_handlers=[
            # Pretrained models hold parts, such as a mask token, that segmentation never calls.
            DistributedDataParallelKwargs(find_unused_parameters=True),
            # The others wait while the main process runs the teacher.
            InitProcessGroupKwargs(backend=None, timeout=timedelta(hours=6)),
        ],
    )


@dataclass
class Loop:
    """Takes `state` through the steps that it still lacks, saving it in `folder` as it goes."""

    accelerator: Accelerator
    examples: Examples
    validation: Sequence[Sample]
    state: Checkpoint
    folder: Path
    _saved_at: float = field(default_factory=time.monotonic)

    @property
    def _epoch_steps(self) -> int:
        together: int = self.state.recipe.batch_size * self.accelerator.num_processes
        return math.ceil(len(self.examples.samples) / together)

    def run(self) -> None:
        """Train to the end of the last stage."""
        state, main = self.state, self.accelerator.is_main_process
        phases = stages.plan(state.recipe, self._epoch_steps)
        state.network.to(self.accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        curves = SummaryWriter(self.folder / "curves", purge_step=state.step + 1) if main else None
        total = phases[-1].steps.stop
        try:
            with tqdm(
                initial=state.step, total=total, unit="step", disable=not main, mininterval=2
            ) as progress:
                for phase in phases:
                    if state.step in phase.steps:
                        progress.set_description(phase.stage.capitalize(), refresh=False)
                        self._run_phase(phase, progress, curves)
        except torch.OutOfMemoryError as error:
            raise ConfsegError(
                f"The GPU ran out of memory at step {state.step}. Free it and repeat the command, "
                "or start in another folder with a smaller --batch-size or --crop."
            ) from error
        finally:
            if curves:
                curves.close()

    def _run_phase(
        self, phase: Phase, progress: "tqdm[NoReturn]", curves: SummaryWriter | None
    ) -> None:
        accelerator, state = self.accelerator, self.state
        stages.freeze(state.network, phase.frozen)
        loss_of = self._loss(phase)
        optimiser = stages.fresh_optimiser(state.network, state.recipe)
        _restore_moments(optimiser, state.moments)
        # Accelerate alters the module that it is given, so each phase gives it a new shell.
        model, optimiser = accelerator.prepare(nn.Sequential(state.network), optimiser)
        for rgb, labels in self._batches(range(state.step, phase.steps.stop)):
            torch.manual_seed(hash((state.recipe.seed, state.step, accelerator.process_index)))
            rate = phase.rate(state.step)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate
            logits = model(normalise(rgb.to(accelerator.device)))
            drawn = losses.sample_pixels(logits, labels.to(accelerator.device), _PIXELS)
            loss = loss_of(*drawn, state.step)
            if not loss.isfinite():
                raise ConfsegError(
                    f"The loss is {loss.item()} at step {state.step}. Start again in another "
                    "folder, with a lower --learning-rate or with --precision fp32."
                )
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM)
            optimiser.step()
            optimiser.zero_grad()
            state.step += 1
            progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            progress.update()
            if curves:
                curves.add_scalar(f"loss/{phase.stage}", loss.item(), state.step)
                curves.add_scalar("learning_rate", rate * state.recipe.learning_rate, state.step)
                self._validate(phase, curves)
                if state.step in phase.steps and time.monotonic() > self._saved_at + SAVE_SECONDS:
                    self._save(_moments(optimiser))
        state.moments = {}
        if accelerator.is_main_process:
            self._save({})
        accelerator.free_memory()

    def _loss(self, phase: Phase) -> _Loss:
        weights = losses.class_weights(torch.from_numpy(self.examples.pixels))
        weights = weights.to(self.accelerator.device)
        if phase.stage == stages.CROSS_ENTROPY:
            return lambda logits, labels, _: losses.cross_entropy(logits, labels, weights)
        if phase.stage == stages.FOCAL:
            gamma = self.state.recipe.focal_gamma
            return lambda logits, labels, _: losses.focal(logits, labels, weights, gamma=gamma)

        first, shared = phase.stage_steps.start, stages.shared_parameters(self.state.network)
        if self.state.step == first and self.accelerator.is_main_process:
            save_checkpoint(self.folder / BASELINE, self.state)
        self.accelerator.wait_for_everyone()
        baseline = load_checkpoint(self.folder / BASELINE).network.state_dict()
        now = list(shared.values())
        then = [torch.empty_like(p).copy_(baseline[name]) for name, p in shared.items()]
        return lambda logits, labels, step: stages.fine_tuning_loss(
            logits, labels, (step - first) / self._epoch_steps, losses.forgetting(now, then)
        )

    def _batches(self, steps: range) -> DataLoader[tuple[Tensor, Tensor]]:
        size, accelerator = self.state.recipe.batch_size, self.accelerator
        turns = (step * accelerator.num_processes + accelerator.process_index for step in steps)
        return DataLoader(
            self.examples,  # type: ignore[arg-type]
            batch_sampler=(list(range(turn * size, (turn + 1) * size)) for turn in turns),
            # On a CPU, workers would only take cores from the network.
            num_workers=0 if accelerator.device.type == "cpu" else _GPU_LOADER_WORKERS,
        )

    def _validate(self, phase: Phase, curves: SummaryWriter) -> None:
        """Draw the validation curves, every fifth epoch and at the end of a stage."""
        state = self.state
        due = state.step % (5 * self._epoch_steps) == 0 or state.step == phase.stage_steps.stop
        if self.validation and due:
            with self.accelerator.autocast():
                pixels = validation_pixels(state.network, self.validation, state.info.size)
            for name, iou in zip(state.info.classes, class_ious(*pixels), strict=True):
                curves.add_scalar(f"validation_iou/{name}", iou, state.step)
            stages.freeze(state.network, phase.frozen)

    def _save(self, moments: dict[str, Tensor]) -> None:
        save_checkpoint(self.folder / LATEST, replace(self.state, moments=moments))
        self._saved_at = time.monotonic()


def _moments(optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    states = optimiser.state_dict()["state"].items()
    return {f"{index}/{name}": value for index, state in states for name, value in state.items()}


def _restore_moments(optimiser: torch.optim.Optimizer, moments: dict[str, Tensor]) -> None:
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for key, value in moments.items():
        index, name = key.split("/")
        parameter = parameters[int(index)]
        # The fused optimiser needs its moments laid out in memory as their parameter is.
        like = parameter if value.shape == parameter.shape else value.to(parameter.device)
        optimiser.state[parameter][name] = torch.empty_like(like).copy_(value)
