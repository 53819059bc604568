"""What an English wording is about, and whether it asks for more of that or less.

Sentence encoders put "damage" right beside "avoids damage", so the sign has to come from the words.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

_NEGATION = re.compile(
    r"no|not|non|never|without|less|least|fewer|fewest|low|lower|little|zero|free|absence|dont|doesnt|didnt|isnt"
    r"|(avoid|lack|prevent|reduc|minimi[sz])(e|es|s|ed|ing|ance|ion)?|minimal|minimum"
)
_FILLER = re.compile(
    r"an?|the|of|to|in|on|is|was|are|be|being|it|its|do|does|did|how|more|most|high|higher|very|any|amount|level"
    r"|overall|robot|caus(e|es|ed|ing)"
)
_SHUNNING = re.compile(r"away|far|except|miss(es|ed|ing)?|skip(s|ped|ping)?|ignor(e|es|ed|ing)|stop(s|ping)?")
_BETWEEN = re.compile(r"so|too|as|that|much|such|from|into|for|with|go|goes|going|mov(e|es|ing)|use|uses|using")
_ENDING = re.compile(r"(?<=...)(fulness|fully|ful|iness|ness|ily|ly|ing|est|ed|er|es|ty|(?<!s)s|y)$")
_KIN = {
    "fast": (
        "quick speed speedy rapid swift brisk hurry hurried rush haste hasty pace velocity tempo prompt soon snappy",
        "slow sluggish leisure dawdle crawl linger",
    ),
    "smooth": ("fluid", "jerky jerk shaky jittery"),
    "gentle": (
        "gently gentleness care cautious caution delicate soft tender gingerly mindful",
        "rough harsh reckless violent brutal sloppy clumsy slam drop dropping dropped toss throw fling dump",
    ),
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


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|[<>]", re.sub("['\u2019]", "", text))


def _root(word: str) -> tuple[str, bool]:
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
    for word in _words(question):
        if _NEGATION.fullmatch(word):
            negated = not negated
        elif not _FILLER.fullmatch(word):
            root, is_opposite = _root(word)
            topic.add(root)
            negated ^= is_opposite
    return Sense(frozenset(topic or [question]), negated)


def mentions(wording: str, questions: Sequence[str]) -> dict[str, int]:
    """The `questions` that a wording names in their own words or plain synonyms: 1 for more of it, -1 for less.

    It is empty if the wording has a negation that does not stand right before one of them, or contradicts itself.
    """
    senses = {question: sense_of(question) for question in questions}
    uses = Counter(root for sense in senses.values() for root in sense.topic)
    telling = {root: question for question, sense in senses.items() for root in sense.topic if uses[root] == 1}
    found: dict[str, int] = {}
    negated = False
    for word in _words(wording):
        root, is_opposite = _root(word)
        if _NEGATION.fullmatch(word) or _SHUNNING.fullmatch(word):
            negated = not negated
        elif word == "too" and not negated:  # "too fast" asks for less, as "not too fast" does.
            negated = True
        elif question := telling.get(root):
            sign = -1 if negated ^ is_opposite ^ senses[question].negated else 1
            if found.setdefault(question, sign) != sign:
                return {}
            negated = False
        elif negated and not (_FILLER.fullmatch(word) or _BETWEEN.fullmatch(word)):
            return {}
    return {} if negated else found
