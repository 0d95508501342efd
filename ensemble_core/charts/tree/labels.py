"""The text of a node's box and tooltip, and its estimated width in pixels."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import chain

from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.theme import escape_text
from ensemble_core.formatting.text import format_count, format_number, truncate_middle
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import Booster

FONT_SIZE = 13
SMALL_FONT_SIZE = 11
_PADDING = 10
_MIN_NAME_LENGTH = 8  # characters
_MIN_BOX_WIDTH = 52
_MIN_BAR_WIDTH = 26
_MAX_LEAF_WIDTH = 104
_MAX_SPLIT_WIDTH = 158


@dataclass(frozen=True)
class NodeLabel:
    """The text inside a node's box."""

    lines: tuple[str, ...]  # one or two
    footer: str
    node: int

    @property
    def number(self) -> str:
        """The node's number, which precedes the bar at the bottom of the box."""
        return f"#{self.node}"

    @property
    def number_width(self) -> float:
        """The estimated width of `number`, in pixels, including the gap before the bar."""
        return estimate_text_width(self.number, SMALL_FONT_SIZE) + 2

    @property
    def width(self) -> float:
        """The estimated width of the box, in pixels, including padding."""
        widths = [estimate_text_width(line, FONT_SIZE) for line in self.lines]
        return max(
            _MIN_BOX_WIDTH,
            self.number_width + _MIN_BAR_WIDTH,
            max(*widths, estimate_text_width(self.footer, SMALL_FONT_SIZE)) + _PADDING,
        )


def make_node_label(tree_view: TreeView, node: int, is_expanded: bool) -> NodeLabel:
    """Build the label of `node`.

    It shows the split of an expanded node, the prediction of a leaf, or the leaf count of a
    collapsed subtree.
    """
    count_text = tree_view.format_sample_count(node)
    prediction = tree_view.format_prediction(node)
    is_class = tree_view.prediction_kind == "class"
    if is_expanded:
        condition = tree_view.get_condition(node)
        parts = condition.feature, condition.comparison_with_missing
        lines = [_truncate_to_width(tree_view.problem, part, _MAX_SPLIT_WIDTH) for part in parts]
        if not condition.is_category:  # truncating a threshold would change its value
            lines[1] = condition.comparison_with_missing
        is_short = estimate_text_width(condition.description, FONT_SIZE) < _MAX_SPLIT_WIDTH / 2
        footer = (
            count_text if is_class else f"{count_text}, {tree_view.prediction_kind} {prediction}"
        )
        return NodeLabel((condition.description,) if is_short else tuple(lines), footer, node)
    if tree_view.is_leaf(node):
        return NodeLabel(
            _wrap_class_name(tree_view.problem, prediction) if is_class else (prediction,),
            count_text,
            node,
        )
    return NodeLabel(
        (f"▼ {tree_view.subtree_index.leaf_counts[node]:,}", "leaves"), count_text, node
    )


def format_node_hover(tree_view: TreeView, node: int) -> str:
    """Return the escaped tooltip of `node`: its size, split, and class proportions or value."""
    lines = [f"Node {node}: {tree_view.format_sample_count(node)}"]
    if not tree_view.is_leaf(node):
        leaf_count_text = format_count(
            int(tree_view.subtree_index.leaf_counts[node]), "leaf", "leaves"
        )
        lines += [f"{tree_view.get_condition(node).description}?", f"{leaf_count_text} below"]
    if tree_view.problem.classes:
        counts = tree_view.count_classes(node)
        proportions = tree_view.get_class_proportions(node)
        names = tree_view.problem.class_names
        top_classes = sorted(counts.nonzero()[0].tolist(), key=lambda index: -proportions[index])[
            :6
        ]
        lines += [f"{names[i]}: {counts[i]:,} ({proportions[i]:.0%})" for i in top_classes]
    if tree_view.prediction_kind != "class":
        lines.append(f"{tree_view.prediction_kind} {tree_view.format_prediction(node)}")
    if tree_view.model.spec.family.booster is Booster.XGBOOST:
        lines.append(f"Hessian sum (cover) {format_number(tree_view.tree.weight[node])}")
    return "<br>".join(
        escape_text(abbreviate_names(tree_view.problem, line, 60), 120) for line in lines
    )


def estimate_text_width(text: str, font_size: float) -> float:
    """Overestimate the width of `text` in pixels; the server cannot measure the browser's font."""
    return font_size * sum(map(_estimate_em_width, text))


def _estimate_em_width(character: str) -> float:
    if character in " .,:;()'ijlft":
        return 0.32
    if character in "mwMW%@&":
        return 0.88
    if character.isascii():
        return 0.68 if character.isupper() else 0.54
    return 1.25 if unicodedata.east_asian_width(character) in "WF" else 0.9


def _wrap_class_name(problem: Problem, name: str) -> tuple[str, ...]:
    """Fit the class `name` in a leaf's box, on two lines if necessary."""
    if _fits_leaf_box(name):
        return (name,)
    # Abbreviate the whole name before wrapping: separately truncated lines are unreadable.
    for max_length in range(24, _MIN_NAME_LENGTH, -1):
        words = re.sub(r"(?<=.)…", "… ", abbreviate_names(problem, name, max_length)).split()
        break_indices = sorted(range(1, len(words)), key=lambda index: abs(2 * index - len(words)))
        for index in break_indices:
            lines = " ".join(words[:index]), " ".join(words[index:])
            if all(map(_fits_leaf_box, lines)):
                return lines
    return (_truncate_to_width(problem, name, _MAX_LEAF_WIDTH),)


def _fits_leaf_box(line: str) -> bool:
    return estimate_text_width(line, FONT_SIZE) + _PADDING <= _MAX_LEAF_WIDTH


def _truncate_to_width(problem: Problem, text: str, width: float) -> str:
    lengths = range(min(len(text), 30), 3, -1)
    abbreviated = (
        abbreviate_names(problem, text, max_length)
        for max_length in lengths
        if max_length > _MIN_NAME_LENGTH
    )
    truncated = (truncate_middle(text, max_length) for max_length in lengths)
    candidates = (" ".join(candidate.split()) for candidate in chain(abbreviated, truncated))
    return next(
        (s for s in candidates if estimate_text_width(s, FONT_SIZE) + _PADDING <= width), text[:3]
    )
