"""Which state entries an instruction is about: from its keywords, from a language model, or as typed."""

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from fpl_core.errors import UserError, choices
from fpl_reward.demonstration.state import POSITION, ROTATION, TOOL_ENTRIES, Layout
from fpl_reward.demonstration.wording import Sentence, mentions, sentences

if TYPE_CHECKING:
    from fpl_learn.language import LanguageModel

Mask = tuple[str, ...]
SIDEWAYS, HEIGHT, TILT, HEADING = POSITION[:2], POSITION[2:], ROTATION[6:], ROTATION
KEYWORDS = {
    SIDEWAYS: r"left|right|forwards?|backwards?|front|behind|sideways",
    HEIGHT: r"high(er)?|low(er)?|above|below|over|under|height",
    TILT: r"upright|level|tilt\w*|spill\w*|vertical\w*|horizontal\w*",
    HEADING: r"point\w*|facing|aim\w*|turn\w*|rotat\w*",
}
QUESTIONS = {
    SIDEWAYS: "Does it say to move left, right, forwards or backwards?",
    HEIGHT: "Does it say how high or low to move?",
    TILT: "Does it say which way up to hold something?",
    HEADING: "Does it say which direction to point something in?",
}
PROMPT = "Answer yes or no.\nSentence: {sentence}.\nQuestion: {question}\nOPTIONS:\n- yes\n- no"
NEUTRAL, LEAD = "do the task", 0.2
"""Small models lean towards no. So yes also counts if it is this much likelier than for a sentence about nothing."""


def keyword_mask(instruction: str, layout: Layout) -> Mask:
    kept: set[str] = set()
    for sentence in sentences(instruction):
        aspects = [entries for entries, words in KEYWORDS.items() if re.search(rf"\b({words})\b", sentence.preference)]
        if not (entries := _entries(layout, mentions(sentence.preference, layout.objects), aspects)):
            _check_placed(sentence, layout)
            raise UserError(f'No keyword says what "{sentence}" is about. Give --mask, or a --language-model.')
        kept |= entries
    return checked_mask(kept, layout)


def model_mask(instruction: str, layout: Layout, model: "LanguageModel") -> Mask:
    """Yes-or-no questions, which even a small model can answer, and whose answers cannot name a wrong entry."""

    def agrees(sentence: Sentence, question: str) -> bool:
        asked = (PROMPT.format(sentence=each, question=question) for each in (sentence, NEUTRAL))
        yes, usual = (model.probabilities(prompt, ["yes", "no"])[0] for prompt in asked)
        return yes > min(0.5, usual + LEAD)

    kept: set[str] = set()
    for sentence in sentences(instruction):
        objects = [
            name for name in layout.objects if agrees(sentence, f"Does it mention the {name.replace('_', ' ')}?")
        ]
        aspects = [entries for entries, question in QUESTIONS.items() if agrees(sentence, question)]
        if not objects:
            _check_placed(sentence, layout)
        # Masking an entry that matters does more harm than keeping one that does not.
        kept |= _entries(layout, objects, aspects) or set(layout.names)
    return checked_mask(kept, layout)


def _check_placed(sentence: Sentence, layout: Layout) -> None:
    if sentence.subject and not mentions(sentence.subject, layout.objects):
        raise UserError(
            f"Nothing says where the {sentence.subject} is. Give --at NAME=X,Y,Z, put it under objects in fpl.yaml, "
            f"or record its pose topic. Known objects: {', '.join(layout.objects) or 'none'}."
        )


def _entries(layout: Layout, objects: Collection[str], aspects: Collection[Mask]) -> set[str]:
    """The tool is compared with an object seen from above, unless the sentence is about height."""
    kept = {entry for entries in aspects for entry in entries}
    for name in objects:
        axes = "z" if name in layout.surfaces else "xyz" if HEIGHT in aspects else "xy"
        kept |= {entry for axis in axes for entry in (f"{name}.{axis}", POSITION["xyz".index(axis)])}
    return kept


def typed_mask(text: str, layout: Layout) -> Mask:
    """Entries with commas or spaces between them. `laptop` stands for all of its own, and `tool.r` for the rotation."""
    kept: list[str] = []
    for word in re.findall(r"[^\s,;]+", text.casefold()):
        whole = [name for name in layout.names if name.partition(".")[0] == word]
        kept += whole or (ROTATION if word == "tool.r" else [word])
    return checked_mask(kept, layout)


def checked_mask(entries: Iterable[str], layout: Layout) -> Mask:
    kept = set(entries)
    for name in sorted(kept - set(layout.names)):
        raise UserError(f'The state has no entry "{name}". ' + choices(name, layout.names, most=24))
    if kept.isdisjoint(TOOL_ENTRIES):
        raise UserError("A mask without an entry of the tool makes all paths cost the same. Add one, such as tool.x.")
    return tuple(name for name in layout.names if name in kept)
