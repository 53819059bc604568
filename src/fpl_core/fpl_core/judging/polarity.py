"""What an English wording is about, and whether it asks for more of that or less.

Sentence encoders put "damage" right beside "avoids damage", so the sign has to come from the words.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

NEGATION = re.compile(
    r"no|not|non|never|without|less|least|fewer|fewest|low|lower|little|zero|free|absence|dont|doesnt|didnt|isnt"
    r"|(avoid|lack|prevent|reduc|minimi[sz])(e|es|s|ed|ing|ance|ion)?|minimal|minimum"
)
FILLER = re.compile(
    r"an?|the|of|to|in|on|is|was|are|be|being|it|its|do|does|did|how|more|most|high|higher|very|any|amount|level"
    r"|overall|robot|caus(e|es|ed|ing)"
)
_ENDING = re.compile(r"(?<=...)(fulness|fully|ful|iness|ness|ily|ly|ing|est|ed|er|es|ty|(?<!s)s|y)$")
_KIN = {
    "fast": ("quick speed speedy rapid swift", "slow sluggish"),
    "smooth": ("fluid", "jerky jerk shaky jittery"),
    "gentle": ("gently gentleness", "rough harsh"),
    "safe": ("safely", "dangerous danger risky"),
    "success": ("successful succeeds", "failure fails"),
    "clean": ("tidy", "dirty messy mess"),
    "accurate": ("accuracy precise precision", "inaccurate imprecise"),
    "efficient": ("efficiency", "inefficient"),
}


def _stem(word: str) -> str:
    return _ENDING.sub("", word).removesuffix("e") or word


_ROOTS = {
    _stem(word): (_stem(root), is_opposite)
    for root, groups in _KIN.items()
    for is_opposite, words in zip((False, True), groups, strict=True)
    for word in words.split()
}


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+|[<>]", re.sub("['\u2019]", "", text))


def root_of(word: str) -> tuple[str, bool]:
    """What a word is about, and whether it means the opposite of that."""
    bare, affixes = re.subn(r"^un(?!der|i|til)(?=...)|(?<=...)less(ness|ly)?$", "", word)
    root, is_opposite = _ROOTS.get(_stem(bare), (_stem(bare), False))
    return root, bool((affixes + is_opposite) % 2)


@dataclass(frozen=True, slots=True)
class Sense:
    topic: frozenset[str]
    negated: bool


@lru_cache(maxsize=4096)
def sense_of(question: str) -> Sense:
    topic, negated = set(), False
    for word in words_of(question):
        if NEGATION.fullmatch(word):
            negated = not negated
        elif not FILLER.fullmatch(word):
            root, is_opposite = root_of(word)
            topic.add(root)
            negated ^= is_opposite
    return Sense(frozenset(topic or [question]), negated)
