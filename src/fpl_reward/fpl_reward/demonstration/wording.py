"""Reading an instruction as sentences, each a preference or the opposite of one.

Sentence encoders put "stay close to the laptop" right beside "stay away from the laptop". An arm must not
confuse the two, so the direction comes from the words, and a model knows only the preferences that it was shown.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from fpl_core.axes import Axis
from fpl_core.errors import UserError

AWAY = "stay away from the "
_VERB = r"(?:stay|keep|move|remain|steer|go|get|come|be|pass|hold|carry)"
_OPENING = re.compile(r"(?:(?:please|always|also|try to),? )*((?:do not|don't|dont|never) )?(.*?)(?:,? please)*")
_MOVER = rf"(?:{_VERB} )?(?:(?:it|the \w+) )?(?:(?:well|very|far|too) )*"
_DISTANCE = re.compile(
    rf"(?:avoid|keep (?:(?:a|your|the|some) )?distance(?: from| to)?|{_MOVER}(?:away|far|clear|back)(?: from| of)?"
    rf"|(?P<close>approach|{_MOVER}(?:closer?|near(?:er|by)?|next)(?: to)?))(?: (?!\w+ing\b)(?P<things>.+))?"
)
_TILT = re.compile(rf"{_VERB} (?P<thing>.+) (?:upright|level|the right way up|(?P<opposite>upside[ -]down))")
_HEIGHT = re.compile(rf"{_MOVER}(?:high(?: up)?|(?P<opposite>low(?: down)?))")
_BREAK = re.compile(rf"[.;!]+(?:[ ,]+|$)|(?:,? (?:and|but)|,) (?={_VERB} |avoid |do not |don't |never )")
_FILLER = re.compile(r"\b(?:the|an?|my|your|that|this) |'s\b|(?<=\w) (?:surface|top)$")
_NO_THING = re.compile(r",|\b(?:the|and|or|but|not|never|to|from|away|close|near|while|when|if|unless|until|please)\b")
"""Words that make a phrase more than the name of a thing."""


@dataclass(frozen=True, slots=True)
class Sentence:
    preference: str
    """The same for every wording that is understood to mean it, or its opposite."""
    sign: int
    """-1 for the opposite."""

    @property
    def subject(self) -> str | None:
        """What to stay away from. Empty if it is left out, and None if the sentence is not about distance."""
        return self.preference.removeprefix(AWAY) if self.preference.startswith(AWAY) else None

    def __str__(self) -> str:
        if self.subject is not None:
            words = ("stay away", "from") if self.sign > 0 else ("stay close", "to")
            return f"{words[0]} {words[1]} the {self.subject}" if self.subject else words[0]
        if self.sign > 0:
            return self.preference
        opposite = re.sub(
            "^stay high$", "stay low", re.sub("^(keep the .+) upright$", r"\1 upside down", self.preference)
        )
        return f"do not {opposite}" if opposite == self.preference else opposite


def sentences(instruction: str) -> list[Sentence]:
    text = re.sub(" ?,[ ,]+", ", ", Axis.from_wording(instruction).question.replace("\u2019", "'"))
    found = [sentence for part in _BREAK.split(text) if part.strip(" ,") for sentence in _read(part.strip(" ,"))]
    if not found:
        raise UserError(f'"{instruction}" has no words. Write a sentence such as "stay away from the laptop".')
    signs: dict[str, int] = {}
    for sentence in found:
        if signs.setdefault(sentence.preference, sentence.sign) != sentence.sign and sentence.subject != "":
            raise UserError(f'"{instruction}" asks for "{sentence}" and for its opposite. Leave one out.')
    return list(dict.fromkeys(found))


def spelled(parts: Iterable[Sentence]) -> str:
    """One spelling for all the ways to word and order these sentences."""
    return ". ".join(sorted(set(map(str, parts))))


def mentions(text: str, objects: Iterable[str]) -> list[str]:
    return [name for name in objects if re.search(rf"\b{name.replace('_', ' ')}\b", text)]


def lone_distance(instruction: str, objects: Collection[str]) -> tuple[str, int] | None:
    """The object and the sign, if the distance from one object is all that the instruction is about."""
    sentence, *others = sentences(instruction)
    name = (sentence.subject or "").replace(" ", "_")
    return (name, sentence.sign) if name in objects and not others else None


def bare(words: str) -> str:
    return _FILLER.sub("", words)


def _read(part: str) -> list[Sentence]:
    opening = _OPENING.fullmatch(part)
    assert opening
    sign, text = -1 if opening[1] else 1, opening[2]
    if match := _DISTANCE.fullmatch(text):
        things = [bare(thing) for thing in re.split(r",? (?:and|or) (?:from |to )?|, ", match["things"] or "")]
        if not any(map(_NO_THING.search, things)):
            return [Sentence(AWAY + thing, -sign if match["close"] else sign) for thing in things]
    if (match := _TILT.fullmatch(text)) and not _NO_THING.search(bare(match["thing"])):
        thing = "tool" if match["thing"] == "it" else bare(match["thing"])
        return [Sentence(f"keep the {thing} upright", -sign if match["opposite"] else sign)]
    if match := _HEIGHT.fullmatch(text):
        return [Sentence("stay high", -sign if match["opposite"] else sign)]
    return [Sentence(text, sign)]
