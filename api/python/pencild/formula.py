"""The graph that arithmetic on fields builds, and its text in the service's notation."""

import dataclasses
import itertools
import json
import keyword
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .errors import Document

DEEPEST = 16  # operations within each other; a statement then keeps under the service's limit
MOST_NAMED_NUMBERS = 64


@dataclass(frozen=True)
class FieldInput:
    name: str
    boundary: str | None = None  # of a shifted field; as JSON, so that equal rules compare equal
    lease: object = dataclasses.field(
        default=None, compare=False
    )  # keeps a temporary field while it is in use


@dataclass(frozen=True)
class ArrayInput:
    axis: str
    values: tuple[float, ...]
    boundary: str | None = None


@dataclass(frozen=True)
class NumberInput:
    """Goes in `let`, so that a GPU need not compile again when only the number changes."""

    text: str


Input = FieldInput | ArrayInput | NumberInput


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    template: str  # with {0}, {1} ... for the operands, or {0} for the input
    operands: tuple["Node", ...] = ()
    input: Input | None = None
    is_condition: bool = False
    is_real: bool = False  # even if its operands are complex
    is_operator: bool = False  # so it needs parentheses within another
    is_coordinate: bool = False  # of its input, which the text does not name
    coordinate_boundary: str | None = None
    moves: frozenset[int] = frozenset()  # the axes along which it shifts its input or its operand


def literal(number: float) -> Node:
    if not math.isfinite(number):  # a field called inf or nan would hide those constants
        return Node("(0 / 0)" if math.isnan(number) else "(1 / 0)" if number > 0 else "(-1 / 0)")
    return Node(repr(number), is_operator=repr(number).startswith("-"))


def operands_first(roots: Iterable[Node]) -> list[Node]:
    """Each node once. A loop rather than recursion, since a sum may have thousands of terms."""
    done: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, has_operands_done = pending.pop()
        if has_operands_done:
            done[node] = None
        elif node not in done:
            pending += [(node, True), *((operand, False) for operand in reversed(node.operands))]
    return list(done)


class Writer:
    """Writes the expressions of one request, which share its `let` and `boundaries`."""

    def __init__(self, roots: Iterable[Node], taken: Iterable[str] = ()) -> None:
        self.let: Document = {}
        self.boundaries: Document = {}
        nodes = operands_first(roots)
        inputs = list(dict.fromkeys(node.input for node in nodes if node.input))
        self._located = {node.input for node in nodes if node.input and node.is_coordinate}
        if len(self._located) > 1:
            raise ValueError(
                "a request takes the coordinates of one field; for another's, use the array "
                'u.coordinates["z"], shaped along its axis'
            )
        fields = [each for each in inputs if isinstance(each, FieldInput)]
        self._taken = {*taken}
        reserved = self._taken | {field.name for field in fields}
        self._spare = (name for n in itertools.count(1) if (name := f"_{n}") not in reserved)
        self._names: dict[Input, str] = {}
        for field in sorted(fields, key=lambda field: field.boundary is None):
            self._name_field(field)
        for array in (each for each in inputs if isinstance(each, ArrayInput)):
            self._define(array, {"axis": array.axis, "values": array.values})
            self._give_rules(self._names[array], array.boundary)
        for node in nodes:
            self._give_rules(node.template, node.coordinate_boundary)
        numbers = [each for each in inputs if isinstance(each, NumberInput)]
        for number in numbers[:MOST_NAMED_NUMBERS]:
            self._define(number, float(number.text))
        self._names.update({each: f"({each.text})" for each in numbers[MOST_NAMED_NUMBERS:]})

    def _define(self, source: Input, value: object) -> None:
        self._names[source] = next(self._spare)
        self.let[self._names[source]] = value

    def _give_rules(self, name: str, boundary: str | None) -> None:
        rules = json.loads(boundary or "null")
        if rules is not None and self.boundaries.setdefault(name, rules) != rules:
            raise ValueError(f"{name} is shifted with two different boundaries; give it one")

    def _name_field(self, field: FieldInput) -> None:
        """The service has one boundary for a name, so each rule gets a name of its own.

        Without a rule the field keeps its name if it can, which the service's messages then use.
        """
        if field in self._names:
            return
        name, rules = field.name, json.loads(field.boundary or "null")
        is_usable = name.isidentifier() and not keyword.iskeyword(name) and name not in self._taken
        if is_usable and rules is None:
            self._names[field] = name
        else:
            self._define(field, name)
        self._give_rules(self._names[field], field.boundary)
        self._names.setdefault(FieldInput(name), self._names[field])  # unshifted, any name will do

    def write(self, root: Node) -> str:
        """A value that is used twice, or lies deep, gets a statement of its own."""
        nodes = operands_first([root])
        uses = Counter(operand for node in nodes for operand in node.operands)
        # The service takes coordinates from the first field that is named.
        statements = [f"{next(self._spare)} = {self._names[field]}" for field in self._located]
        texts: dict[Node, str] = {}
        depths: dict[Node, int] = {}  # 0 for a name
        for node in nodes:
            parts = [self._names[node.input]] if node.input else []
            for operand in node.operands:
                is_enclosed = node.is_operator and operand.is_operator and depths[operand] > 0
                parts.append(f"({texts[operand]})" if is_enclosed else texts[operand])
            texts[node] = node.template.format(*parts)
            depths[node] = 1 + max((depths[operand] for operand in node.operands), default=0)
            if node.operands and (uses[node] > 1 or depths[node] > DEEPEST):
                name = next(self._spare)
                statements.append(f"{name} = {texts[node]}")
                texts[node], depths[node] = name, 0
        return "\n".join([*statements, texts[root]])
