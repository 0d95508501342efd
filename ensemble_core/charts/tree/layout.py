"""Tree layout: expand as many nodes as fit without overlap, and position them, in pixels."""

import heapq
from collections.abc import Callable, Collection
from dataclasses import dataclass

WIDTH = 700
MAX_LEVELS = 6
GAP = 6
_PRIORITY_LEVELS = 2  # top levels that are expanded before any other node
_MAX_STRETCH = 1.6


@dataclass(frozen=True)
class NodeBox:
    """The location and width of a visible node."""

    x: float  # of the box's center
    level: int
    width: float
    children: tuple[int, ...]  # empty for a leaf or a collapsed node


@dataclass(frozen=True)
class TreeCallbacks:
    """The functions through which the layout queries a tree's nodes."""

    children: Callable[[int], tuple[int, ...]]
    width: Callable[[int, bool], float]  # box width, given (node, is_expanded)
    size: Callable[[int], float]  # larger nodes are expanded first


@dataclass(frozen=True)
class _SubtreeLayout:
    contour: list[tuple[float, float]]  # (left, right) extent of each level, relative to the root
    child_offset: float  # horizontal distance from the root to each child


def compute_layout(
    callbacks: TreeCallbacks, top_node: int, path: Collection[int]
) -> dict[int, NodeBox]:
    """Return the box of each visible node in the subtree of `top_node`.

    Nodes are expanded while the layout fits in `WIDTH`: first the top levels, then the nodes on
    `path`, then the rest by descending size.
    """
    expanded: set[int] = set()
    queue = [(False, False, 0.0, 0, top_node)]
    while queue:
        *_, level, node = heapq.heappop(queue)
        if level == MAX_LEVELS - 1 or not callbacks.children(node):
            continue
        left, right = _get_extent(
            _layout_subtrees(callbacks, top_node, expanded | {node})[top_node]
        )
        if right - left + GAP <= WIDTH:
            expanded.add(node)
            for child in callbacks.children(node):
                priority = level + 1 >= _PRIORITY_LEVELS, child not in path, -callbacks.size(child)
                heapq.heappush(queue, (*priority, level + 1, child))
    return _position_nodes(callbacks, top_node, expanded)


def _layout_subtrees(
    callbacks: TreeCallbacks, node: int, expanded: set[int]
) -> dict[int, _SubtreeLayout]:
    """Lay out each subtree, with sibling subtrees `GAP` apart at their closest level."""
    half_width = callbacks.width(node, node in expanded) / 2
    if node not in expanded:
        return {node: _SubtreeLayout([(-half_width, half_width)], 0)}
    first, second = callbacks.children(node)
    layouts = _layout_subtrees(callbacks, first, expanded) | _layout_subtrees(
        callbacks, second, expanded
    )
    left = layouts[first].contour
    right = layouts[second].contour
    child_offset = (max(a[1] - b[0] for a, b in zip(left, right, strict=False)) + GAP) / 2
    left = [(low - child_offset, high - child_offset) for low, high in left]
    right = [(low + child_offset, high + child_offset) for low, high in right]
    shared = [(a[0], b[1]) for a, b in zip(left, right, strict=False)]
    contour = [(-half_width, half_width), *shared, *left[len(shared) :], *right[len(shared) :]]
    return layouts | {node: _SubtreeLayout(contour, child_offset)}


def _get_extent(subtree: _SubtreeLayout) -> tuple[float, float]:
    return min(low for low, _ in subtree.contour), max(high for _, high in subtree.contour)


def _position_nodes(
    callbacks: TreeCallbacks, top_node: int, expanded: set[int]
) -> dict[int, NodeBox]:
    subtrees = _layout_subtrees(callbacks, top_node, expanded)
    left, right = _get_extent(subtrees[top_node])
    stretch = min(_MAX_STRETCH, (WIDTH - GAP) / (right - left))
    boxes = {}
    pending = [(top_node, -(left + right) / 2, 0)]
    for node, x, level in pending:
        children = callbacks.children(node) if node in expanded else ()
        width = callbacks.width(node, node in expanded) * min(stretch, 1.25)
        boxes[node] = NodeBox(WIDTH / 2 + x * stretch, level, width, children)
        for child, side in zip(children, (-1, 1), strict=False):
            pending.append((child, x + side * subtrees[node].child_offset, level + 1))
    return boxes
