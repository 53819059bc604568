"""A run's changing state, and the one safetensors file from which it resumes exactly."""

from pathlib import Path

import safetensors
import safetensors.torch
import torch

from fpl_core.errors import UserError
from fpl_core.store.files import sync
from fpl_learn.processes import is_main
from fpl_learn.schedule import Schedule
from fpl_learn.sharding import placed_like, whole

CHECKPOINT_FILE = "checkpoint.safetensors"
FORMAT = "1"
MOMENTS = ("exp_avg", "exp_avg_sq")


class TrainingState:
    """Frozen weights are no part of it, so a LoRA run's checkpoint is small."""

    def __init__(self, objective: torch.nn.Module, schedule: Schedule) -> None:
        self._objective, self._schedule = objective, schedule
        self._named = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
        self._weights: list[torch.Tensor] = list(self._named.values())
        self._averages = [weight.detach().clone() for weight in self._weights if schedule.ema_decay]
        betas = (schedule.beta1, schedule.beta2)
        self._optimiser = torch.optim.AdamW(
            self._weights, schedule.learning_rate, betas, schedule.epsilon, schedule.weight_decay, fused=True
        )
        self.losses: list[float] = []

    @property
    def rate(self) -> float:
        """The next step's learning rate."""
        return self._schedule.learning_rate * self._schedule.rate_factor(len(self.losses))

    def step(self, loss: float) -> None:
        """Apply the gradients that have been accumulated."""
        self._optimiser.param_groups[0]["lr"] = self.rate
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.losses.append(loss)
        if self._averages:
            decay = self._schedule.ema_decay
            with torch.no_grad():  # Dividing removes the initial weights from the average.
                torch._foreach_lerp_(self._averages, self._weights, (1 - decay) / (1 - decay ** len(self.losses)))

    @torch.no_grad()
    def finish(self) -> None:
        for weight, average in zip(self._weights, self._averages, strict=False):
            weight.copy_(average)

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {
            **{f"weight/{name}": weight for name, weight in self._named.items()},
            **{f"average/{name}": average for name, average in zip(self._named, self._averages, strict=False)},
            **{f"buffer/{name}": buffer for name, buffer in self._objective.named_buffers()},
        }

    def _identity(self) -> dict[str, str]:
        return {"format": FORMAT, "schedule": self._schedule.model_dump_json()}

    def save(self, folder: Path) -> None:
        """Every process must call this. A kill meanwhile leaves the previous checkpoint."""
        tensors = self._tensors() | {"losses": torch.tensor(self.losses, dtype=torch.float64)}
        for name, weight in self._named.items():
            tensors |= {f"{key}/{name}": value for key, value in self._optimiser.state.get(weight, {}).items()}
        gathered = ((name, whole(tensor.detach())) for name, tensor in tensors.items())
        kept = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in gathered if is_main()}
        if is_main():
            draft = folder / f".{CHECKPOINT_FILE}"
            safetensors.torch.save_file(kept, draft, self._identity())
            sync(draft)
            draft.replace(folder / CHECKPOINT_FILE)

    @torch.no_grad()
    def resume(self, folder: Path) -> None:
        """Take up the folder's checkpoint, if it has one."""
        if not (path := folder / CHECKPOINT_FILE).exists():
            return
        try:
            with safetensors.safe_open(path, "pt") as file:
                if file.metadata() != self._identity():
                    raise UserError(f"{path} is of a run with other settings. Repeat those, or delete it.")
                for name, tensor in self._tensors().items():
                    tensor.copy_(placed_like(file.get_tensor(name), tensor))
                stored = set(file.keys())
                for name, weight in self._named.items():
                    if f"step/{name}" in stored:
                        moments = {
                            key: placed_like(file.get_tensor(f"{key}/{name}"), weight).clone() for key in MOMENTS
                        }
                        count = file.get_tensor(f"step/{name}").to(weight.device, copy=True)
                        self._optimiser.state[weight] = {"step": count, **moments}
                self.losses = file.get_tensor("losses").tolist()
        except (safetensors.SafetensorError, RuntimeError) as error:
            reason = " ".join(str(error).split())[:200]
            raise UserError(f"Cannot resume from {path} ({reason}). Delete it to start again.") from None
