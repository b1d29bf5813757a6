"""A tree over one run's arms, so that a choice and an update each take O(log K). It picks what a scan would.

Node 1 is the root, node i has the children 2i and 2i + 1, and arm k is the node `leaves + k`.
"""

import math

from bandit_agents.engine.linking import slot
from bandit_agents.engine.stack import Floats
from bandit_agents.engine.state import arm_of, header_of
from bandit_agents.engine.views import Member, View, view
from bandit_agents.engine.weights import BOLTZMANN, tie_level, weight_of


class Node:
    best: float  # the highest score below this node
    second: float  # the highest that is less than that
    left: float  # the weight of the left child's arms, measured from `best`
    right: float


NODE_LENGTH = len(Node.__annotations__)
HAS_TREE = slot("has_tree", False)
_NODE: type[Node] = View("node", {name: Member("float", place) for place, name in enumerate(Node.__annotations__)})


def rebuild_tree(state: Floats) -> None:
    leaves = header_of(state).leaves
    for number in range(leaves):
        _fill_leaf(state, number)
    for parent in range(leaves - 1, 0, -1):
        _join(state, parent)


def place_in_tree(state: Floats, number: int) -> None:
    """After this arm's score has changed."""
    _fill_leaf(state, number)
    parent = (header_of(state).leaves + number) >> 1
    while parent:
        _join(state, parent)
        parent >>= 1


def tree_can_pick(state: Floats) -> bool:
    """Not when scores differ by rounding alone: a scan counts those as ties."""
    root = _node(state, 1)
    return BOLTZMANN or root.second < tie_level(root.best)


def pick_from_tree(state: Floats, share: float) -> int:
    """The first arm at which the weights add up to this share of their total."""
    place, leaves, node = 1, header_of(state).leaves, _node(state, 1)
    target = share * (node.left + node.right)
    while place < leaves:
        goes_right = node.left == 0 or (target > node.left and node.right > 0)
        place, part = (2 * place + 1, node.right) if goes_right else (2 * place, node.left)
        target -= node.left if goes_right else 0.0
        node = _node(state, place)
        if BOLTZMANN:
            target *= (node.left + node.right) / part
    return place - leaves


def _node(state: Floats, place: int) -> Node:
    return view(_NODE, state, header_of(state).tree_start + NODE_LENGTH * place, state, 0, 0)


def _fill_leaf(state: Floats, number: int) -> None:
    leaf = _node(state, header_of(state).leaves + number)
    live = number < header_of(state).all_arms and not arm_of(state, number, 0).is_retired
    leaf.best, leaf.left = (arm_of(state, number, 0).score, 1.0) if live else (-math.inf, 0.0)
    leaf.second, leaf.right = -math.inf, 0.0


def _join(state: Floats, place: int) -> None:
    node, left, right = _node(state, place), _node(state, 2 * place), _node(state, 2 * place + 1)
    best, other = (left.best, right.best) if left.best > right.best else (right.best, left.best)
    if BOLTZMANN:
        lesser = weight_of(other, best, header_of(state).inverse_temperature)
    else:
        lesser = 0.0
        second = left.second if left.second > right.second else right.second
        node.second = other if second < other < best else second
    node.left = (left.left + left.right) * (1.0 if left.best == best else lesser)
    node.right = (right.left + right.right) * (1.0 if right.best == best else lesser)
    node.best = best
