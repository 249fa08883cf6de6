"""Shifts a whole formula. The service moves every input in it, so each needs a boundary rule."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

from .formula import ArrayInput, FieldInput, Node, operands_first

Axes = frozenset[int]


def shifted(root: Node, offsets: list[int], boundary: Any) -> Node:
    """`boundary` is plain JSON, or None."""
    moves = frozenset(axis for axis, offset in enumerate(offsets) if offset)
    if not moves:
        return root
    root = _with_rules(root, moves, boundary)
    template = ("({0})" if root.is_operator else "{0}") + f"[{','.join(map(str, offsets))}]"
    return Node(template, (root,), is_condition=root.is_condition, moves=moves)


def _with_rules(root: Node, moves: Axes, boundary: Any) -> Node:
    """Nodes that need no new rule stay the same, so that the text has them once."""
    nodes = operands_first([root])
    moved: defaultdict[Node, Axes] = defaultdict(frozenset)
    known: defaultdict[str, set[str]] = defaultdict(set)  # the rules that each field has here
    for node in reversed(nodes):
        moved[node] |= node.moves
        for operand in node.operands:
            moved[operand] |= moved[node]
        if isinstance(node.input, FieldInput) and node.input.boundary:
            known[node.input.name].add(node.input.boundary)

    def rules(own: str | None, node: Node) -> str:
        return json.dumps(_merged(json.loads(own or "null"), moved[node], boundary, moves))

    rebuilt: dict[Node, Node] = {}
    for node in nodes:
        new, source = node, node.input
        if node.is_coordinate:
            new = replace(node, coordinate_boundary=rules(node.coordinate_boundary, node))
        elif isinstance(source, FieldInput | ArrayInput):
            own = source.boundary
            if own is None and isinstance(source, FieldInput) and len(known[source.name]) == 1:
                (own,) = known[source.name]
            if (given := rules(own, node)) != source.boundary:
                new = replace(node, input=replace(source, boundary=given))
        elif any(rebuilt[operand] is not operand for operand in node.operands):
            new = replace(node, operands=tuple(rebuilt[operand] for operand in node.operands))
        rebuilt[node] = new
    return rebuilt[root]


def _merged(own: Any, moved: Axes, given: Any, moves: Axes) -> Any:
    """An input keeps its rule along the axes by which it has been shifted already."""
    if own is None or given is None:
        return given if own is None else own
    rules, new = _by_axis(own), _by_axis(given)
    for axis in moves:
        if new[axis] is not None and (axis not in moved or rules[axis] is None):
            rules[axis] = new[axis]
    return own if rules == _by_axis(own) else rules


def _by_axis(boundary: Any) -> list[Any]:
    return [*boundary] if isinstance(boundary, list) and len(boundary) == 3 else [boundary] * 3
