"""Agreeing with the user on what some episodes demonstrate, and on its mask."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fpl_core.cell.objects import Places
from fpl_core.documents import Document, parse
from fpl_core.errors import UserError, choices
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_reward.demonstration.clarifying import clarified, differences, is_vague
from fpl_reward.demonstration.masks import keyword_mask, model_mask, typed_mask
from fpl_reward.demonstration.state import Layout, tracked
from fpl_reward.demonstration.store import Demonstration, Demonstrations, StoredMask
from fpl_reward.demonstration.takes import Takes, read_takes
from fpl_reward.demonstration.wording import sentences, spelled


class _Placed(Document):
    places: Places


def typed_places(texts: Mapping[str, str]) -> Places:
    numbers = {
        name.lower().replace(" ", "_"): text.strip("[]()").replace(",", " ").split() for name, text in texts.items()
    }
    return parse(_Placed, {"places": numbers}, "--at").places


def answer(question: str, unanswered: str) -> str:
    note(question)
    if not (line := sys.stdin.readline()):
        raise UserError(unanswered)
    return line.strip()


@dataclass(frozen=True, slots=True)
class Instructing:
    project: Project
    mask: str | None = None
    language_model: str | None = None
    confirmed: bool = False

    def __post_init__(self) -> None:
        if self.mask is not None and self.language_model:
            raise UserError("A mask comes from --mask or from --language-model. Leave one out.")

    def add(self, typed: str, episodes: Sequence[str], at: Places) -> StoredMask:
        shown, instruction = [], spelled(sentences(typed))
        for episode in dict.fromkeys(episodes):
            recorded = tracked(self.project.episodes.info(episode).state_names)
            if twice := [name for name in at if name in recorded]:
                raise UserError(f"Episode {episode} recorded where {twice[0]} was. Leave out --at {twice[0]}.")
            places = {
                name: place for name, place in (self.project.settings.objects | at).items() if name not in recorded
            }
            shown.append(Demonstration(episode=episode, instruction=instruction, typed=typed, places=places))
        takes = read_takes(self.project, shown)
        if any(is_vague(sentence, takes.layout) for sentence in sentences(instruction)):
            instruction = self._agreed_sentence(instruction, takes)
        store = Demonstrations(self.project)
        known = store.masks().get(instruction)
        reusable = known and self.mask is None and not self.language_model and {*known.kept} <= {*takes.layout.names}
        mask = known if known and reusable else self._agreed_mask(instruction, takes.layout)
        store.add([each.model_copy(update={"instruction": instruction}) for each in shown], mask)
        return mask

    def change_mask(self, typed: str) -> StoredMask:
        store, instruction = Demonstrations(self.project), spelled(sentences(typed))
        every = store.all()
        if not (shown := [each for each in every if each.instruction == instruction]):
            known = dict.fromkeys(each.instruction for each in every)
            raise UserError(f'No episode demonstrates "{instruction}". ' + choices(instruction, known))
        mask = self._agreed_mask(instruction, read_takes(self.project, shown).layout)
        store.add([], mask)
        return mask

    def _agreed_sentence(self, vague: str, takes: Takes) -> str:
        found = differences(takes.layout, takes.paths, takes.places)
        proposed = clarified(vague, takes.layout, found)
        gains = ", ".join(f"{name} {each.metres:+.2f} m" for name, each in found.items())
        for guess in set(sentences(proposed)) - set(sentences(vague)):
            if guess.sign * found[str(guess.subject).replace(" ", "_")].metres <= 0:
                raise UserError(
                    f'These episodes do not show "{vague}" for any object (mean distances, against the direct path: '
                    f"{gains}). Name the object."
                )
        note(f'Mean distances, against the direct path: {gains}. So "{vague}" is read as "{proposed}".')
        agreed = sentences(self._edit("sentence") or proposed)
        if any(is_vague(sentence, takes.layout) for sentence in agreed):
            raise UserError(f'"{spelled(agreed)}" is vague too. Name the object, and say "away from" or "close to".')
        return spelled(agreed)

    def _agreed_mask(self, instruction: str, layout: Layout) -> StoredMask:
        if self.mask is not None:
            return StoredMask(instruction=instruction, kept=typed_mask(self.mask, layout), source="typed")
        if self.language_model:
            from fpl_learn.language import language_model

            note(f"Asking {self.language_model} what matters.")
            kept = model_mask(instruction, layout, language_model(self.language_model, self.project.cache))
        else:
            kept = keyword_mask(instruction, layout)
        ignored = [name for name in layout.names if name not in kept]
        note(f'"{instruction}"\n  depends on: {" ".join(kept)}\n  ignores:    {" ".join(ignored) or "nothing"}')
        if edited := self._edit("entries that it depends on"):
            return StoredMask(instruction=instruction, kept=typed_mask(edited, layout), source="typed")
        return StoredMask(instruction=instruction, kept=kept, source=self.language_model or "keywords")

    def _edit(self, what: str) -> str:
        """Empty if the user accepts."""
        if self.confirmed:
            return ""
        unanswered = "Nobody confirmed it, so nothing was stored. Pass --yes to accept it."
        reply = answer(f"Enter accepts that. Or type the {what}, or no.", unanswered)
        if reply.lower() in ("n", "no"):
            raise UserError("Nothing was stored.")
        return "" if reply.lower() in ("y", "yes") else reply
