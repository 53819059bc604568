"""Which known axes an English phrase names, and which way. Where it could be read both ways, it names none."""

import re
from collections import Counter
from collections.abc import Sequence

from fpl_core.judging.polarity import FILLER, NEGATION, root_of, sense_of, words_of

_MORE = {
    "fast": "brisk hurry hurried rush haste hasty prompt soon snappy snappier zippy nimble sprint race accelerate "
    "expedite hustle throughput asap urgent lively energetic",
    "gentle": "care cautious caution delicate soft tender gingerly mindful ease cushion feather fragile",
}
_LESS = {
    "fast": "leisure dawdle crawl linger relaxed patient patience decelerate slowdown creep",
    "gentle": "reckless violent brutal sloppy clumsy aggressive",
}
_COSTS = {
    "fast": "time duration second delay wait hesitate hesitation idle step",
    "gentle": "drop dropping dropped impact bounce fall slam slamming bang crash smash thud toss throw fling dump "
    "hard force jolt shock",
}
"""These count only when less of them is asked for: "drop it in the bowl" does not ask for a fall."""
_SCALES = ("speed", "pace", "velocity", "tempo")
"""They mean fast, unless another word says how fast."""
_IDIOMS = {
    r"tak(e|es|ing) (your|its|more) time|take it easy|ease (off|up)|tak(e|es|ing) longer|more time": "slow",
    r"cycle time|(task|completion|execution|episode|run) (time|duration)": "time",
    r"step on it|pick up the pace|get a move on": "fast",
    r"(drop|release|fall) height": "drop",
    r"lightly|light(er)? (touch|release|placement|landing)": "gentle",
    r"(dont|not|never)( \w+)? too|too|any\w*( \w+)? but|(rather|other) than|instead of|dont care": "not",
}
_SHUNNING = re.compile(
    r"away|far|except|(miss|skip|ignor|stop|short|small|cut|sav|decreas)(e|es|s|ed|er|est|ing|ped|ping|ting)?"
)
_BETWEEN = re.compile(
    r"so|wast(e|es|ing)|as|that|much|such|from|into|for|with|but|go|goes|going|mov(e|es|ing)|us(e|es|ing)"
)


def _table(groups: dict[str, str]) -> dict[str, str]:
    return {root_of(word)[0]: root_of(root)[0] for root, words in groups.items() for word in words.split()}


_SYNONYMS = _table(_MORE | {"fast": " ".join([_MORE["fast"], *_SCALES])})
_ANTONYMS, _SHUNNED = _table(_LESS), _table(_COSTS)


def mentions(wording: str, questions: Sequence[str]) -> dict[str, int]:
    """The `questions` that a wording names by a word of their own or a synonym: 1 for more, -1 for less."""
    own = {question: {_SYNONYMS.get(root, root) for root in sense_of(question).topic} for question in questions}
    uses = Counter(root for roots in own.values() for root in roots)
    telling = {root: question for question, roots in own.items() for root in roots if uses[root] == 1}
    wording = " ".join(words_of(wording))
    for idiom, meaning in _IDIOMS.items():
        wording = re.sub(rf"\b({idiom})\b", meaning, wording)
    said: dict[bool, list[tuple[str, int]]] = {False: [], True: []}
    negated = False
    for word in wording.split():
        root, is_opposite = root_of(word)
        if root not in telling and (root in _ANTONYMS or (negated and root in _SHUNNED)):
            root, is_opposite = (_ANTONYMS | _SHUNNED)[root], not is_opposite
        if NEGATION.fullmatch(word) or _SHUNNING.fullmatch(word):
            negated = not negated
        elif question := telling.get(_SYNONYMS.get(root, root)):
            said[word in _SCALES].append((question, -1 if negated ^ is_opposite ^ sense_of(question).negated else 1))
            negated = False
        elif negated and not (FILLER.fullmatch(word) or _BETWEEN.fullmatch(word)):
            return {}
    return {} if negated or len({*said[False]}) > len(dict(said[False])) else dict(said[True] + said[False])
