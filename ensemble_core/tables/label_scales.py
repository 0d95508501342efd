"""Ordinal scales of English words, such as low < medium < high, and a label's rank on them."""

import re
from collections.abc import Mapping

_NEUTRAL = "neutral|neither|undecided"
# Each scale lists its levels in ascending order; `|` separates the synonyms of one level.
_SCALES = (
    "none, lowest, low|lower, medium|med|mid|middle|moderate|normal|average, high|higher|upper,"
    " highest|critical|urgent",
    "none|no|normal, minimal, mild|minor|light|slight, moderate|medium, severe|major|heavy|serious,"
    " extreme|critical|fatal",
    "tiny, small|short, medium|med|mid|average, large|big|long|tall, huge",
    "xxs, xs, s, m, l, xl, xxl, xxxl",
    f"terrible, bad|poor, fair, average|ok|okay|{_NEUTRAL}, good, great, excellent, outstanding",
    f"disagree, {_NEUTRAL}, agree",
    f"dissatisfied|unsatisfied, {_NEUTRAL}, satisfied",
    f"unlikely, {_NEUTRAL}, likely",
    f"unimportant, {_NEUTRAL}, important",
    f"unhappy, {_NEUTRAL}, happy",
    f"negative, {_NEUTRAL}, positive",
    "worse, same|about the same|unchanged, better",
    "never|no, rarely|seldom, occasionally, sometimes, often|frequently, usually, always",
    "never, hourly, daily, weekly, monthly, quarterly, yearly|annually",
    "cold, cool, mild, warm, hot",
    "easy, medium|moderate|normal, hard|difficult",
    "beginner|novice, intermediate, advanced, expert",
    "underweight, normal|normal weight|healthy, overweight, obese",
    "infant, child, teen|teenager, young|youth|young adult, adult, middle|middle aged,"
    " senior|old|elderly",
    "freshman, sophomore, junior, senior",
    "bronze, silver, gold, platinum",
    "first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth",
    "zero|none, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve",
    "morning, noon|midday, afternoon, evening, night",
    "spring, summer, autumn|fall, winter",
    "monday|mon, tuesday|tue|tues, wednesday|wed, thursday|thu|thur|thurs, friday|fri,"
    " saturday|sat, sunday|sun",
    "january|jan, february|feb, march|mar, april|apr, may, june|jun, july|jul, august|aug,"
    " september|sep|sept, october|oct, november|nov, december|dec",
)
_LEVEL_INDICES = tuple(
    {word: index for index, level in enumerate(scale.split(", ")) for word in level.split("|")}
    for scale in _SCALES
)
# How far an adverb moves a word away from the middle of its scale.
_INTENSITIES = {
    "not at all": -7,
    "not": -6,
    "not very": -5,
    "slightly": -4,
    "somewhat": -3,
    "moderately": -2,
    "fairly": -1,
    "very": 1,
    "strongly": 1,
    "extra": 1,
    "extremely": 2,
    "completely": 2,
}
# Two labels are monotonic in either order, so they keep scikit-learn's order of classes.
_MIN_SCALE_LABELS = 3


def rank_on_word_scale(texts: Mapping[str, str]) -> dict[str, tuple[float, float]]:
    """Return (level, intensity) for the labels on the scale that contains most of them.

    `texts` maps each label to its case-folded text.
    """
    phrases = {label: _split_adverb(text) for label, text in texts.items()}
    candidates = (_rank_phrases(phrases, level_indices) for level_indices in _LEVEL_INDICES)
    ranks = max(candidates, key=len)
    return ranks if len(ranks) >= _MIN_SCALE_LABELS else {}


def _split_adverb(text: str) -> tuple[str, str]:
    """Return (adverb, remainder): `very_high` gives ("very", "high")."""
    phrase = " ".join(re.findall(r"[^\W_]+", text))
    if phrase.startswith("neither "):
        return "", "neither"
    adverb, _, word = phrase.rpartition(" ")
    return (adverb, word) if adverb in _INTENSITIES else ("", phrase)


def _rank_phrases(
    phrases: Mapping[str, tuple[str, str]], level_indices: Mapping[str, int]
) -> dict[str, tuple[float, float]]:
    """Return (level, intensity) for each label whose word is in `level_indices`."""
    middle = max(level_indices.values()) / 2
    ranks: dict[str, tuple[float, float]] = {}
    for label, (adverb, word) in phrases.items():
        if (level := level_indices.get(word)) is not None:
            direction = 1 if level >= middle else -1
            intensity = direction * _INTENSITIES.get(adverb, 0)
            if adverb.startswith("not"):  # `not likely` ranks on the opposite side of `neutral`
                level -= 2 * direction
            ranks[label] = level, intensity
    return ranks
