"""The text that π0.5 reads: the task with its targets, and the arm's state in 256 bins."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpl_core.errors import UserError

MAX_TOKENS = 200
MAX_CHARS = 20 * MAX_TOKENS
_EDGES = np.arange(256) / 128 - 1


def arm_state(joints: np.ndarray, gripper: np.ndarray | float) -> np.ndarray:
    return np.concatenate([joints, np.expand_dims(gripper, -1)], axis=-1)


def state_bins(normalised: np.ndarray) -> np.ndarray:
    """0 to 255, and -1 below the range: the model was pretrained on that too."""
    return np.searchsorted(_EDGES, normalised, side="right") - 1


def prompt_text(task: str, bins: Sequence[int]) -> str:
    cleaned = task.strip().replace("_", " ").replace("\n", " ")
    return f"Task: {cleaned}, State: {' '.join(map(str, bins))};\nAction: "


def encode(tokenizer: Any, tasks: Sequence[str], bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Token ids (batch, longest), padded with zeros on the right, and which of them are real.

    A prompt is never cut: the state and "Action:" would be the first to go.
    """
    texts = [prompt_text(task, row) for task, row in zip(tasks, bins.tolist(), strict=True)]
    if len(longest := max(texts, key=len)) > MAX_CHARS:
        raise _too_long(longest, f"{len(longest)} characters")
    # A task that happens to spell a special token, such as <image>, is only text.
    rows = tokenizer(texts, add_special_tokens=False, split_special_tokens=True, return_attention_mask=False).input_ids
    lengths = np.array([1 + len(row) for row in rows])
    if lengths.max() > MAX_TOKENS:
        raise _too_long(texts[lengths.argmax()], f"{lengths.max()} tokens")
    real = np.arange(lengths.max()) < lengths[:, None]
    ids, start = np.zeros(real.shape, np.int64), tokenizer.bos_token_id
    ids[real] = [token for row in rows for token in (start, *row)]
    return ids, real


def _too_long(text: str, size: str) -> UserError:
    return UserError(
        f'The prompt "{text[:50]}..." comes to {size}, and π0.5 reads at most {MAX_TOKENS} tokens. '
        "Shorten the task, or use fewer axes."
    )
