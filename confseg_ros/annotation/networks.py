"""The two pretrained networks of Section 4.1: a detector, and SAM."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch.nn.functional import scaled_dot_product_attention

from confseg_ros.annotation.boxes import Box, object_ids
from confseg_ros.annotation.labels import AHEAD, Region, compose
from confseg_ros.arrays import Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.cpu import cpu_precisions

_BOXES_AT_ONCE = 16


class Detector:
    """Any Hugging Face object detector with a fixed list of classes, by name or folder."""

    def __init__(self, name: str, objects: Collection[str]) -> None:
        with _loading(name, "an object detector"):
            self._model = _weights(transformers.AutoModelForObjectDetection, name)
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                name, trust_remote_code=False
            )
        self._ids = object_ids(self._model.config.id2label, objects, name)

    def __call__(self, rgb: Bytes) -> list[Box]:
        """Every box of an object class, however weak."""
        with torch.inference_mode():
            inputs = _prepare(self._processor, rgb).to(self._model.device)
            (found,) = self._processor.post_process_object_detection(
                self._model(**inputs), threshold=0, target_sizes=[rgb.shape[:2]]
            )
        height, width = rgb.shape[:2]
        shares = found["boxes"].cpu().numpy() / (width, height, width, height)
        columns = shares.clip(0, 1).tolist(), found["scores"].tolist(), found["labels"].tolist()
        return [
            Box(tuple(corners), score)
            for corners, score, kind in zip(*columns, strict=True)
            if kind in self._ids
        ]


class Sam:
    """Segment Anything, by name or folder."""

    def __init__(self, name: str) -> None:
        with _loading(name, "SAM"):
            if (kind := _config(name).model_type) != "sam":
                raise ConfsegError(f"{name} is a {kind} model, not SAM (as facebook/sam-vit-base).")
            self._model = _weights(transformers.SamModel, name)
            self._processor = transformers.SamImageProcessor.from_pretrained(name)
        on_cpu = self._model.device.type == "cpu"
        self._bf16 = on_cpu and "bf16" in cpu_precisions()
        for layer in self._model.vision_encoder.layers:
            if on_cpu and not layer.window_size and layer.attn.use_rel_pos:
                layer.attn.forward = partial(_attend_head_by_head, layer.attn)

    def label(self, rgb: Bytes, boxes: Sequence[Box], confidence: float) -> Bytes:
        """Label a frame. Boxes down to half of `confidence` are marked as unsure."""
        with torch.inference_mode():
            inputs = _prepare(self._processor, rgb)
            # The encoder is nearly all of the cost, and its result serves every prompt.
            with torch.autocast("cpu", torch.bfloat16, enabled=self._bf16):
                pixels = inputs["pixel_values"].to(self._model.device)
                inputs["embedding"] = self._model.get_image_embeddings(pixels).float()
            sure = [box.corners for box in boxes if box.score >= confidence]
            weak = [box.corners for box in boxes if confidence / 2 <= box.score < confidence]
            objects, doubtful = (self._union(inputs, "input_boxes", each) for each in (sure, weak))
            height, width = objects.shape
            free = [(x, y) for x, y in AHEAD if not objects[int(y * height), int(x * width)]]
            ground = self._union(inputs, "input_points", [free] if free else [])
        return compose(rgb, objects=objects, doubtful=doubtful, ground=ground)

    def _union(self, inputs: Any, kind: str, prompts: Sequence[Any]) -> Region:  # noqa: ANN401
        """Join the masks for some prompts, given in shares of the frame."""
        sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
        union = np.zeros(sizes[0][0].tolist(), bool)
        for start in range(0, len(prompts), _BOXES_AT_ONCE):
            shares = torch.tensor([prompts[start : start + _BOXES_AT_ONCE]], dtype=torch.float32)
            coordinates = shares * sizes[1][0].flip(0).repeat(shares.shape[-1] // 2)
            # For points, the three readings are as a rule a lane, the road and all of the ground.
            output = self._model(
                image_embeddings=inputs["embedding"],
                multimask_output=kind == "input_points",
                **{kind: coordinates.to(self._model.device)},
            )
            largest = output.pred_masks.amax(dim=(1, 2), keepdim=True).cpu()
            union |= self._processor.post_process_masks(largest, *sizes)[0][0, 0].numpy()
        return union


def _attend_head_by_head(attention: Any, hidden_states: torch.Tensor) -> tuple[torch.Tensor, None]:  # noqa: ANN401
    """SAM's attention over the whole frame, with the position bias of one head at a time.

    That of all heads is 400 MB or more, which a CPU would page in afresh for every layer.
    """
    batch, rows, columns, _ = hidden_states.shape
    grid, tokens = (rows, columns), rows * columns
    projected = attention.qkv(hidden_states).view(
        batch, 1, tokens, 3, attention.num_attention_heads, -1
    )
    heads = []
    for query, key, value in projected.permute(4, 3, 0, 1, 2, 5):
        bias = attention.get_decomposed_rel_pos(
            query[:, 0], attention.rel_pos_h, attention.rel_pos_w, grid, grid
        ).reshape(batch, 1, tokens, tokens)
        heads.append(scaled_dot_product_attention(query, key, value, bias))
    return attention.proj(torch.cat(heads, -1).view(hidden_states.shape)), None


def _prepare(processor: Any, rgb: Bytes) -> Any:  # noqa: ANN401
    return processor(images=rgb.copy(), input_data_format="channels_last", return_tensors="pt")


def _config(name: str) -> Any:  # noqa: ANN401
    return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def _weights(loader: Any, name: str) -> Any:  # noqa: ANN401
    model, report = loader.from_pretrained(
        name, config=_config(name), dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise ConfsegError(
            f"{name} lacks {len(missing)} of the weights of a {type(model).__name__}, such as "
            f"{missing[0]}, so its labels would be random."
        )
    return model.to("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def _loading(name: str, role: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise ConfsegError(
            f"{name} cannot be loaded as {role}, from a folder or the Hugging Face hub: {cause}"
        ) from error
