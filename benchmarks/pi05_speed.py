"""How long π0.5 takes over a chunk, against transformers' own `sample_actions`. The weights are random.

On a GPU the model has its published size, and fine-tuning is timed too. On a CPU its widths are an eighth.
"""

import copy
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from websockets.sync.client import connect

from benchmarks.common import options, report
from benchmarks.pi05_models import card_for, piece_tokenizer, published_config, random_model
from benchmarks.pi05_tuning import fine_tuning
from fpl_core.actions import ACTION_WIDTH, Observation
from fpl_learn.training import best_device
from fpl_policy import protocol
from fpl_policy.answering import Answerer, StockClients
from fpl_policy.normalisation import Quantiles, Statistics
from fpl_policy.pi05.policy import Pi05Policy
from fpl_policy.pi05.sampler import stock_chunk
from fpl_policy.server import listen, serving

CPU_DIVISOR = 8
PROFILES = [{"speed": speed, "care": 1.0, "blue_bowl": 1.5} for speed in (-1.3, 0.0, 0.4, 1.2)]
"""They take turns, so that a path which recompiled for a new target would show."""
UNIT = Quantiles(q01=(-1,) * ACTION_WIDTH, q99=(1,) * ACTION_WIDTH)


def median_ms(runs: dict[str, Callable[[int], object]], rounds: int) -> dict[str, float]:
    """The runs take turns, so that a change in the machine's load meets them all. Each ends on the CPU."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for index in range(rounds + 1):
        for name, run in runs.items():
            started = time.perf_counter()
            run(index % len(PROFILES))
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def server_overhead_ms(answerer: Answerer, seen: Observation, rounds: int) -> float:
    """A stock client's round trip on loopback, packing included, less the time in the policy."""
    request: dict[str, Any] = {protocol.camera_key(camera): picture for camera, picture in seen.pictures.items()}
    request |= {protocol.JOINTS: seen.joints, protocol.GRIPPER: np.array([seen.gripper]), protocol.PROMPT: seen.task}
    overheads = []
    with (
        listen("127.0.0.1", 0) as listener,
        serving(answerer, listener) as (address, _),
        connect(address, compression=None, proxy=None) as socket,
    ):
        socket.recv()
        for _round in range(rounds):
            started = time.perf_counter()
            socket.send(protocol.pack(request))
            reply = protocol.unpack(socket.recv(decode=False))
            overheads.append(1000 * (time.perf_counter() - started) - reply["policy_timing"]["infer_ms"])
    return statistics.median(overheads)


def inference(config: Any, seed: int, rounds: int, accelerate: bool | None) -> dict[str, Any]:
    with best_device():
        stock = random_model(config, seed)
    card, rng = card_for(stock, Statistics(state=UNIT, actions=UNIT)), np.random.default_rng(seed)
    policy = Pi05Policy(card, copy.deepcopy(stock), piece_tokenizer())
    shape = (card.model.image_size, card.model.image_size, 3)
    pictures = {camera: rng.integers(256, size=shape, dtype=np.uint8) for camera in card.cameras}
    seen = replace(policy.example(), pictures=pictures)
    requests = [policy.plain_request(seen, profile, seed + index) for index, profile in enumerate(PROFILES)]

    started = time.perf_counter()
    policy.sampler.warm_up(requests[0], accelerate)
    warm_up_s = time.perf_counter() - started
    # The reference is float32, and the baseline then gets the fast path's precision.
    error = max(float((policy.sampler(request) - stock_chunk(stock, request)).abs().max()) for request in requests)
    stock.to(policy.sampler.dtype)
    runs: dict[str, Callable[[int], object]] = {
        "stock_ms": lambda index: stock_chunk(stock, requests[index]),
        "chunk_ms": lambda index: policy.act(seen, PROFILES[index]),
        "guided_chunk_ms": lambda index: policy.act(seen, PROFILES[index], guidance=2.0),
    }
    times = median_ms(runs, rounds)
    answerer = Answerer(card, policy, StockClients(PROFILES[0], allow_simulated=True))
    return {
        "parameters": sum(weight.numel() for weight in stock.parameters()),
        "text_tokens": requests[0].ids.shape[1],
        "path": policy.sampler.path,
        "warm_up_s": warm_up_s,
        **times,
        "speedup": times["stock_ms"] / times["chunk_ms"],
        "max_error": error,
        "server_overhead_ms": server_overhead_ms(answerer, seen, rounds),
    }


def main() -> None:
    parser, gpu = options(__doc__), torch.cuda.is_available()
    parser.add_argument("--rounds", type=int, default=50 if gpu else 15)
    parser.add_argument("--compile", action="store_true", help="compile on a CPU too, as on a GPU")
    parser.add_argument("--tuning-batch", type=int, default=32 * gpu, help="0 leaves fine-tuning untimed")
    given = parser.parse_args()
    config = published_config(1 if gpu else CPU_DIVISOR)
    figures = {
        "device": torch.cuda.get_device_name() if gpu else "cpu",
        **inference(config, given.seed, given.rounds, given.compile or None),
        "fine_tuning": fine_tuning(config, given.seed, given.tuning_batch),
    }
    targets = {"speedup": ">= 4" if gpu else ">= 1.2", "max_error": "<= 0.02", "server_overhead_ms": "<= 2"}
    report(figures, targets | {"chunk_ms": "<= 15 on an H100", "fine_tuning.full.waiting_share": "< 0.05"})


if __name__ == "__main__":
    main()
