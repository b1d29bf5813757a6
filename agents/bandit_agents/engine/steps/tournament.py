"""A tree over one run's arms, so that a choice and an update each take O(log K). It picks what a scan would.

Node 1 is the root, node i has the children 2i and 2i + 1, and arm k is the node `leaves + k`.
"""

import math
from typing import cast

from bandit_agents.engine.steps.scanning import tie_level, weight_of
from bandit_agents.engine.steps.slots import NEEDS
from bandit_agents.engine.steps.state import (
    arm_of,
    header_of,
)
from bandit_agents.engine.views import Member, View, view
from bandit_gym.arrays import Floats


class Node:
    best: float  # the highest score below this node
    second: float  # the highest that is less than that
    left: float  # the weight of the left child's arms, measured from `best`
    right: float


NODE_LENGTH = len(Node.__annotations__)
_MEMBERS = {name: Member("float", index) for index, name in enumerate(Node.__annotations__)}
_NODE = cast(type[Node], View("node", _MEMBERS, numpy_floats=True))
# What a parent needs to know of a child: its best score, its second, and its weight.
Summary = tuple[float, float, float]


def rebuild_tree(state: Floats) -> None:
    start, leaves, scale = _shape(state)
    for number in range(leaves):
        _fill_leaf(state, _node(state, start, leaves + number), number)
    for index in range(leaves - 1, 0, -1):
        left, right = _node(state, start, 2 * index), _node(state, start, 2 * index + 1)
        _join(_node(state, start, index), _summary(left), _summary(right), False, scale)


def place_in_tree(state: Floats, number: int) -> None:
    """After this arm's score has changed."""
    start, leaves, scale = _shape(state)
    if not leaves:
        return
    index = leaves + number
    summary = _fill_leaf(state, _node(state, start, index), number)
    while index > 1:
        sibling = _summary(_node(state, start, index ^ 1))
        summary = _join(_node(state, start, index >> 1), summary, sibling, index & 1 == 1, scale)
        index >>= 1


def tree_can_pick(state: Floats) -> bool:
    """Not when scores differ by rounding alone: a scan counts those as ties."""
    if not header_of(state).leaves:
        return False
    root = _node(state, header_of(state).tree_start, 1)
    return NEEDS.boltzmann or root.second < tie_level(root.best)


def pick_from_tree(state: Floats, share: float) -> int:
    """The first arm at which the weights add up to this share of their total."""
    start, leaves, _ = _shape(state)
    index, node = 1, _node(state, start, 1)
    target = share * (node.left + node.right)
    while index < leaves:
        if node.right == 0 or (node.left > 0 and target <= node.left):
            index, part = 2 * index, node.left
        else:
            index, part, target = 2 * index + 1, node.right, target - node.left
        node = _node(state, start, index)
        if NEEDS.boltzmann:
            target *= (node.left + node.right) / part
    return index - leaves


def _shape(state: Floats) -> tuple[int, int, float]:
    header = header_of(state)
    return header.tree_start, header.leaves, header.inverse_temperature


def _node(state: Floats, start: int, index: int) -> Node:
    return view(_NODE, state, start + NODE_LENGTH * index, state, 0, 0)


def _summary(node: Node) -> Summary:
    return node.best, node.second, node.left + node.right


def _fill_leaf(state: Floats, leaf: Node, number: int) -> Summary:
    live = number < header_of(state).all_arms and not arm_of(state, number, 0).is_retired
    leaf.best, leaf.left = (arm_of(state, number, 0).score, 1.0) if live else (-math.inf, 0.0)
    leaf.second, leaf.right = -math.inf, 0.0
    return _summary(leaf)


def _join(node: Node, one: Summary, other: Summary, swapped: bool, inverse_temperature: float) -> Summary:
    """Fill a node from its children, of which `one` is the left unless they are swapped."""
    best, worse = one[0] if one[0] > other[0] else other[0], one[0] if one[0] < other[0] else other[0]
    second = one[1] if one[1] > other[1] else other[1]
    worse_if_less = worse if worse < best else -math.inf
    second = worse_if_less if worse_if_less > second else second
    discount = weight_of(worse, best, inverse_temperature) if NEEDS.boltzmann else 0.0
    weights = one[2] * (1.0 if one[0] == best else discount), other[2] * (1.0 if other[0] == best else discount)
    node.best, node.second = best, second
    node.left, node.right = (weights[1], weights[0]) if swapped else weights
    return best, second, weights[0] + weights[1]
