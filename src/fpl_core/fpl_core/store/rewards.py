"""Which reward model is meant when none is named."""

from collections.abc import Sequence

from pydantic import ConfigDict

from fpl_core.axes import Axis
from fpl_core.grades import is_about_progress
from fpl_core.store.models import Card, ModelStore


class _Named(Axis):
    model_config = ConfigDict(extra="ignore")


class RewardSummary(Card):
    model_config = ConfigDict(extra="ignore")
    kind: str = "preference"
    axes: tuple[_Named, ...] = ()

    def has(self, wording: str) -> bool:
        asked = Axis.from_wording(wording)
        if self.kind == "progress":
            return is_about_progress(asked)
        return any(wording == axis.slug or asked.question == axis.question for axis in self.axes)


def summary_of(models: ModelStore, name: str) -> RewardSummary:
    """A model goes by its folder's name, which may have been changed."""
    return models.card(RewardSummary, name).model_copy(update={"name": name})


def newest_of_each_kind(models: ModelStore) -> list[RewardSummary]:
    """The preference model first, since it answers to people's own words; then the others, newest first."""
    newest = {card.kind: card for card in (summary_of(models, name) for name in models.names("reward"))}
    return sorted(newest.values(), key=lambda card: (card.kind == "preference", card.created), reverse=True)


def meant_for(cards: Sequence[RewardSummary], wording: str) -> RewardSummary | None:
    """The first that was trained on that axis, or else the first that takes new words."""
    trained = (card for card in cards if card.has(wording))
    return next(trained, None) or next((card for card in cards if card.kind != "progress"), None)


def find_reward(models: ModelStore, name: str | None, wording: str | None = None) -> str:
    found = models.find("reward", name)
    if name:
        return found
    cards = newest_of_each_kind(models)
    return ((meant_for(cards, wording) if wording else None) or cards[0]).name
