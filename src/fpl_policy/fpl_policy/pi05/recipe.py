"""The choices in fine-tuning π0.5. The defaults are the FPL paper's and openpi's."""

from pathlib import Path

from fpl_core.documents import Document
from fpl_learn.schedule import Schedule
from fpl_policy.card import Tuning

PI05_SCHEDULE = Schedule(
    steps=30_000,
    batch_size=32,
    learning_rate=2.5e-5,
    final_rate_share=0.1,
    weight_decay=1e-10,
    ema_decay=0.99,
)
WARM_UP_SHARE = 1_000 / 30_000


class Recipe(Document):
    base: str = "lerobot/pi05_droid"
    tokenizer: str | None = None
    statistics: Path | None = None
    tuning: Tuning = "full"
    augment: bool = True
    checkpointing: bool = True
    shard: bool = False
