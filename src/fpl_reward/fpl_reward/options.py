"""What the recipes of preference and progress models share: a backbone, and options that only some backbones take."""

from dataclasses import dataclass

import torch

from fpl_core.errors import UserError
from fpl_reward.config import COMPACT


@dataclass(frozen=True, slots=True)
class BackboneOptions:
    """None stands for the backbone's default."""

    backbone: str | None = None
    name: str | None = None

    def given(self, *names: str) -> dict[str, object]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def check_backbone(self, default: str, *only_for_vlms: str) -> None:
        if self.backbone is None and not torch.cuda.is_available():
            raise UserError(
                f"The default backbone, {default}, needs a GPU and there is none. "
                "Use `--backbone compact`, which trains in seconds on a CPU."
            )
        if self.backbone == COMPACT and (misplaced := self.given(*only_for_vlms)):
            option = "--" + next(iter(misplaced)).replace("_", "-")
            raise UserError(f"{option} is for a vision-language model. Leave it out with `--backbone compact`.")
