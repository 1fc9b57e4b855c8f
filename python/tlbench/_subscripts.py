"""NumPy's two notations for an einsum, and its rule for the layout of the result."""
import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._library import Shape

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"  # as the interleaved form numbers them

Label = str | int  # a letter, or how far an axis under `...` is from the last of them
Term = tuple[Label, ...]


class Invalid(Exception):
    """The call seems wrong. NumPy gets to say how."""


def from_sublists(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands of `einsum(a, [0, 1], b, [1, 2], [0, 2])`."""
    letters = dict(enumerate(LETTERS))
    try:
        terms = ["".join("..." if label is Ellipsis else letters[operator.index(label)] for label in sublist)
                 for sublist in (*operands[1::2], *operands[len(operands) // 2 * 2:])]
    except (KeyError, TypeError):
        raise Invalid from None
    count = len(operands) // 2
    return "->".join([",".join(terms[:count]), *terms[count:]]), operands[:2 * count:2]


def _read_term(text: str, rank: int | None, covered: int = 0) -> Term:
    """Without a rank, `...` covers that many axes."""
    before, dots, after = (part.replace(" ", "") for part in text.partition("..."))
    if rank is not None:
        covered = rank - len(before + after)
    if covered < 0 or (covered and not dots) or any(c.isascii() and not c.isalpha() for c in before + after):
        raise Invalid
    return (*before, *reversed(range(covered)), *after)


class Equation(NamedTuple):
    terms: list[Term]
    result: Term
    extents: dict[Label, int]

    @classmethod
    def read(cls, subscripts: str, shapes: Sequence[Shape]) -> "Equation":
        left, arrow, right = subscripts.partition("->")
        if left.count(",") + 1 != len(shapes):
            raise Invalid
        terms = [_read_term(text, len(shape)) for text, shape in zip(left.split(","), shapes)]
        extents: dict[Label, int] = {}
        for term, shape in zip(terms, shapes):
            own: dict[Label, int] = {}
            for label, extent in zip(term, shape):
                if extents.get(label, 1) == 1:
                    extents[label] = extent
                if own.setdefault(label, extent) != extent or extent not in (1, extents[label]):
                    raise Invalid
        if not arrow:
            uses = Counter(label for term in terms for label in term)
            right = "..." + "".join(sorted(label for label in uses if isinstance(label, str) and uses[label] == 1))
        result = _read_term(right, None, sum(isinstance(label, int) for label in extents))
        if len(set(result)) != len(result) or not extents.keys() >= set(result):
            raise Invalid
        return cls(terms, result, extents)

    @property
    def summed(self) -> list[Label]:
        return sorted((label for label in self.extents if label not in self.result), key=str)

    def kept_order(self, shapes: Sequence[Shape], strides: Sequence[Shape]) -> Term:
        """The result's labels from the slowest to the fastest, under `order="K"`.

        As in NumPy's iterator, a label moves inside another if every operand that has both agrees.
        """
        steps: list[Counter[Label]] = [Counter() for _ in self.terms]
        for own, term, shape, stride in zip(steps, self.terms, shapes, strides):
            for label, extent, step in zip(term, shape, stride):
                own[label] += step if extent != 1 else 0
        fastest_first: list[Label] = []
        for label in reversed([*self.result, *self.summed]):
            holders = [own for own in steps if own[label]]
            place = len(fastest_first)
            for at in reversed(range(place)):
                votes = [abs(own[fastest_first[at]]) > abs(own[label]) for own in holders if own[fastest_first[at]]]
                if not all(votes):
                    break
                place = at if votes else place
            fastest_first.insert(place, label)
        return tuple(label for label in reversed(fastest_first) if label in self.result)


def spell(terms: Sequence[Term], result: Term) -> str:
    """As the library reads it. Labels are renamed in order of appearance, so that equal contractions are equal texts."""
    letters: dict[Label, str] = {}
    for label in (label for term in terms for label in term):
        number = len(letters)
        letters.setdefault(label, LETTERS[number] if number < len(LETTERS) else chr(0x20000 + number))
    *left, right = ("".join(letters[label] for label in term) for term in (*terms, result))
    return f"{','.join(left)}->{right}"
