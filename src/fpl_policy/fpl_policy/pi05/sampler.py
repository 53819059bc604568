"""The fast path from pictures and tokens to a chunk, and the stock one that it is checked against."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fpl_core.errors import UserError
from fpl_core.progress import note
from fpl_policy.flow import Pull, integrate
from fpl_policy.pi05.expert import FusedExpert, suits_kernels
from fpl_policy.pi05.layers import Pair, condition
from fpl_policy.pi05.network import Network, to_pixels
from fpl_policy.pi05.products import Projections
from fpl_policy.pi05.prompt import MAX_TOKENS

BUCKET = 16
"""A recorded graph has one shape, so there is one for every this many tokens of text."""
TOLERANCE = {torch.float32: 0.002, torch.bfloat16: 0.05}
"""Normalised. In bfloat16 both paths round, and the stock one also rounds the flow's state at every step."""


class Request(NamedTuple):
    pictures: Tensor
    """uint8 (cameras, size, size, 3)."""
    ids: Tensor
    """(1, tokens), or (2, tokens) for guidance."""
    real: Tensor
    noise: Tensor
    guidance: Tensor
    planned: Tensor
    weights: Tensor

    def padded(self, multiple: int) -> "Request":
        padding = (0, -self.ids.shape[1] % multiple)
        return self._replace(ids=nn.functional.pad(self.ids, padding), real=nn.functional.pad(self.real, padding))


def stock_chunk(model: Any, request: Request) -> Tensor:
    """transformers' own `sample_actions` on the request's first prompt. It knows neither guidance nor plans."""
    vlm, device = model.config.vlm_config, model.device
    cameras, patches = len(request.pictures), (vlm.vision_config.image_size // vlm.vision_config.patch_size) ** 2
    text = request.ids[0][request.real[0]]
    ids = nn.functional.pad(text, (cameras * patches, 0), value=vlm.image_token_id)[None].to(device)
    dtype = model.action_out_proj.weight.dtype
    return model.sample_actions(
        input_ids=ids,
        pixel_values=to_pixels(request.pictures.to(device))[None].to(dtype),
        noise=request.noise.to(device, dtype),
        attention_mask=torch.ones_like(ids),
        pixel_attention_mask=torch.ones(1, cameras, dtype=torch.bool, device=device),
    ).to("cpu", torch.float32)


class _Recording:
    """A whole chunk as one CUDA graph: thousands of small kernels for the price of one launch."""

    def __init__(self, run: Callable[[Request], Tensor], request: Request, device: torch.device, pool: Any) -> None:
        self._inputs = Request(*(part.to(device, copy=True) for part in request))
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # Compiling and choosing kernels cannot happen while recording.
            run(self._inputs)
        torch.cuda.current_stream().wait_stream(stream)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, pool, stream, capture_error_mode="thread_local"):
            self._output = run(self._inputs)

    def __call__(self, request: Request) -> Tensor:
        for place, part in zip(self._inputs, request, strict=True):
            place.copy_(part, non_blocking=True)
        self._graph.replay()
        return self._output.cpu()


class Sampler:
    """Takes over a model that is on its device and in its precision, and is not to be trained again."""

    @torch.no_grad()
    def __init__(self, model: Any) -> None:
        self._model, self._network = model.eval().requires_grad_(False), Network(model).eval()
        self._device, self.dtype = model.device, model.get_input_embeddings().weight.dtype
        self._blocks: list[Any] = list(self._network.blocks)
        for module in self._network.modules():
            if isinstance(module, Projections):
                module.fuse()
        # The flow's times are known, so a quarter of the expert's weights never needs reading again.
        steps = model.config.num_inference_steps
        times = self._network.embed_time(1 - torch.arange(steps, device=self._device) / steps).split(1)
        self._conditions = [[block.expert.conditions(time) for block in self._blocks] for time in times]
        self._final_conditions = [condition(self._network.final_norm, time) for time in times]
        self._recordings: dict[torch.Size, _Recording] = {}
        self._fused: FusedExpert | None = None
        self._static = False
        self.path = "plain"

    def __call__(self, request: Request) -> Tensor:
        """A normalised chunk (1, horizon, width)."""
        if self._static:
            request = request.padded(BUCKET)
        if recording := self._recordings.get(request.ids.shape):
            return recording(request)
        masked = self._static or not request.real.all()
        with torch.inference_mode(not self._static):  # It would make compiled layers compile again.
            return self._run(Request(*(part.to(self._device) for part in request)), masked).cpu()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, self.dtype == torch.bfloat16, cache_enabled=False)

    @torch.no_grad()
    def _run(self, request: Request, masked: bool = True) -> Tensor:
        network, fused, horizon = self._network, self._fused, request.noise.shape[1]
        memories: list[Pair] = []

        def velocity(x: Tensor, step: int) -> Tensor:
            hidden = network.embed_actions(x.expand(len(request.ids), -1, -1).contiguous())
            if fused:
                fused.advance(hidden, step, memories, acting)
            else:
                for block, conditions, memory in zip(self._blocks, self._conditions[step], memories, strict=True):
                    hidden = block.expert(hidden, conditions, memory, *acting)
            return network.read_velocity(hidden, self._final_conditions[step])

        with self._precision():
            prefix = network.embed_prefix(to_pixels(request.pictures)[None], request.ids)
            reading, acting = network.layouts(prefix, request.real if masked else None, horizon)
            for block in self._blocks:
                prefix, memory = block.prefix(prefix, *reading)
                memories.append(fused.with_room(memory, horizon) if fused else memory)
            pull = Pull(request.guidance, request.planned, request.weights)
            return integrate(velocity, request.noise, len(self._conditions), pull)

    def warm_up(self, example: Request, accelerate: bool | None = None) -> None:
        """Check against the stock path; on a GPU, compile and record every shape, and check again.

        `example` has one prompt and no plan. Whatever fails its check is not used.
        """
        with self._precision():
            expected = stock_chunk(self._model, example)
        if fault := self._fault(example, expected):
            raise UserError(f"π0.5 fails its check against transformers: {fault}. Install the pinned transformers.")
        if not (self._device.type == "cuda" if accelerate is None else accelerate):
            return
        fusable = self.dtype == torch.bfloat16 and suits_kernels(self._blocks[0].expert)
        for fused, compiled in [(True, True)] * fusable + [(False, True), (False, False)]:
            try:
                self._accelerate(example, fused, compiled)
                fault = self._fault(example, expected)
            except Exception as error:  # The compilers' errors have no common class.
                fault = str(error).strip().partition("\n")[0]
            if not fault:
                return
            note(f"π0.5's {self.path} path is not used, so chunks take longer: {fault}")
            self._recordings, self._fused, self._static, self.path = {}, None, False, "plain"
            for layer in self._layers():
                vars(layer).pop("forward", None)

    def _fault(self, example: Request, expected: Tensor) -> str:
        """Guidance between two equal prompts changes nothing, so the stock chunk tests that path as well."""
        twice = example._replace(ids=example.ids.repeat(2, 1), real=example.real.repeat(2, 1))
        error = float(torch.cat([self(example) - expected, self(twice) - expected]).abs().max())
        return "" if error <= TOLERANCE[self.dtype] else f"its actions are off by {error:.3f}"

    def _layers(self) -> list[nn.Module]:
        return [*self._network.vision, *(layer for block in self._blocks for layer in block.children())]

    def _accelerate(self, example: Request, fused: bool, compiled: bool) -> None:
        """Layers of one kind share their compiled code, which takes a fraction of the time that the whole would."""
        recorded = self._device.type == "cuda"
        self._static, self.path = True, " and ".join(["compiled"] * compiled + ["recorded"] * recorded) or "plain"
        for layer in self._layers() if compiled else ():
            vars(layer)["forward"] = torch.compile(layer.forward)
        if fused:
            experts = [block.expert for block in self._blocks]
            self._fused, self.path = FusedExpert(experts, self._conditions), f"fused, {self.path}"
        pool = torch.cuda.graph_pool_handle() if recorded else None
        with torch._dynamo.config.patch(recompile_limit=32):
            for rows in (1, 2):
                for tokens in range(BUCKET, MAX_TOKENS + BUCKET, BUCKET):
                    ids = torch.zeros(rows, tokens, dtype=torch.long)
                    request = example._replace(ids=ids, real=torch.ones_like(ids, dtype=torch.bool))
                    if recorded:
                        self._recordings[ids.shape] = _Recording(self._run, request, self._device, pool)
                    else:
                        self(request)
