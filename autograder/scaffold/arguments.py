"""Guesses how a check could draw each argument, from its annotation, its default and the docstring."""

from __future__ import annotations

import inspect
import keyword
import math
import re
import types
import typing
from collections import abc
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import Parameter
from typing import Any

import numpy as np

WORD = 'trial.rng.choice(["red", "Red", "sky", "level"]'

_SHAPE = r"\(((?:\w+|\.\.\.)(?:\s*,\s*(?:\w+|\.\.\.))+,?|\w+,)\s*\)"
_ANY_AXES = re.compile(r"\w+,\s*\.\.\.,\s*\w+")  # as in (N, d_1, ..., d_k), where one axis will do
_EXAMPLES = re.compile(r"N|n|num_train|n_samples")  # the sizes that count them, and get the largest number
_SIZES = 4, 3, 5, 6, 7, 8, 2
_PATH = re.compile(r"(^|_)(path|file|filename|csv|dir|folder|url)($|_)")
_WHOLE = re.compile(r"\b(integers?|ints?|labels?|index|indices)\b", re.I)
_FRACTION = r"(?:prob|probs|probabilit(?:y|ies)|chance|frac|fraction|proportion|quantile|dropout|momentum)"
_BELOW_ONE, _ABOVE_ONE = "trial.rng.uniform(0.1, 0.9)", "trial.rng.uniform(1, 9)"
_DESCRIBED: dict[type, str] = {
    np.ndarray: r"\b(array|matrix|vector|any shape)\b",
    float: r"\b(float|scalar|strength|rate)\b",
    int: r"\b(int|integer|number of)\b",
    bool: r"\b(bool|boolean|whether)\b",
    str: r"\b(str|string)\b",
}


@dataclass(frozen=True)
class Argument:
    """A parameter, with the expressions that could draw it, the likeliest first.

    A draw of "" leaves it to its default.
    """

    parameter: Parameter
    draws: list[str]


@dataclass
class Guesser:
    """Guesses the arguments of the calls in one check.

    `files` are the assignment's data files. `sizes` gathers the dimensions that the docstrings name, such as
    N and D.
    """

    files: Sequence[str]
    sizes: dict[str, int] = field(default_factory=dict)

    def arguments(self, function: Callable[..., Any], docstrings: Sequence[str]) -> list[Argument]:
        """Guess at each parameter but `*args` and `**kwargs`, from the first docstring to describe it."""
        parameters = [
            each
            for each in _signature(function).parameters.values()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and not each.name.startswith("_")
        ]
        descriptions = {each.name: _description(each.name, docstrings) for each in parameters}
        shapes = {each.name: self._shape(each, descriptions[each.name]) for each in parameters}
        arguments = []
        for each in parameters:
            if each.name in self.sizes:
                draws = [each.name]
            elif shapes[each.name]:
                draws = self._arrays(each.name, shapes[each.name], descriptions[each.name])
                draws += self._of_type(each.annotation, each.name)
            else:
                draws = self._draws(each, descriptions[each.name], alone=len(parameters) == 1)
                draws = _in_range(each, draws, is_fraction=_is_fraction(each, docstrings))
            arguments.append(Argument(each, draws if each.default is each.empty else [*draws, ""]))
        return arguments

    def _shape(self, parameter: Parameter, description: str) -> str:
        """The shape that a description gives an array, as code, or else "". Its axes join `sizes`."""
        found = re.search(_SHAPE, description)
        if not found or not (parameter.annotation is parameter.empty or _is_array(parameter.annotation)):
            return ""
        axes = re.findall(r"\w+", _ANY_AXES.sub("D", found[1]))
        if not axes or any(keyword.iskeyword(a) or not (a.isidentifier() or a.isdigit()) for a in axes):
            return ""
        for axis in filter(str.isidentifier, axes):
            unused = [size for size in _SIZES if size not in self.sizes.values()]
            self.sizes.setdefault(axis, 9 if _EXAMPLES.fullmatch(axis) else [*unused, 2][0])
        return axes[0] if len(axes) == 1 else f"({', '.join(axes)})"

    def _arrays(self, name: str, shape: str, description: str) -> list[str]:
        """Draws of an array: real numbers first, unless it seems to hold labels or indices."""
        classes = next((size for size in ("C", "K", "num_classes", "n_classes") if size in self.sizes), "3")
        real = [f"trial.rng.normal(size={shape})", f"trial.rng.uniform(0.1, 0.9, size={shape})"]
        if re.search(rf"(^|_){_FRACTION}($|_)", name):
            del real[0]
        whole = [f"trial.rng.integers({classes}, size={shape})"]
        is_whole = _WHOLE.search(description) or ("(" not in shape and re.match(r"(y|labels)($|_)", name))
        return whole + real if is_whole else real + whole

    def _draws(self, parameter: Parameter, description: str, *, alone: bool) -> list[str]:
        """Draws for a parameter without a shape. It is `alone` if its function has no other."""
        name, kind = parameter.name, parameter.annotation
        if _PATH.search(name) or getattr(kind, "__module__", "").startswith("pathlib"):
            return [f"trial.file({file!r})".replace("'", '"') for file in self.files]
        if isinstance(parameter.default, str) and typing.get_origin(kind) is not typing.Literal:
            return []  # most likely one of a few options
        if kind is parameter.empty and type(parameter.default) in _DESCRIBED:
            kind = type(parameter.default)
        elif kind is parameter.empty:
            kind = next((each for each, words in _DESCRIBED.items() if re.search(words, description)), kind)
        draws = self._of_type(kind, name)
        if kind is int and not alone:  # it may count or index something in another argument
            draws.reverse()
        if kind is str and not re.search(r"word|name|key|token|item", name):
            draws.reverse()
        if re.search(r"\b(sorted|ascending)\b", f"{name.replace('_', ' ')} {description}"):
            draws = [f"sorted({draw})" if draw.endswith(("tolist()", "]")) else draw for draw in draws]
        return draws

    def _of_type(self, kind: Any, name: str) -> list[str]:
        """Draws of a value of the type `kind`, for the parameter `name`."""
        origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
        if origin in (typing.Union, types.UnionType):
            return [draw for part in parts for draw in self._of_type(part, name)]
        if origin is typing.Literal:
            return [f"{list(parts)!r}[trial.rng.integers({len(parts)})]"]
        if _is_array(kind):
            return [draw for shape in ("(7, 4)", "9") for draw in self._arrays(name, shape, str(kind))]
        if getattr(kind, "__name__", "") == "DataFrame":
            rows = ".sample(frac=0.8, random_state=trial.rng.integers(1000)).reset_index(drop=True)"
            return [
                f'pd.read_csv(trial.file("{file}")){rows}' for file in self.files if file.endswith(".csv")
            ]
        if getattr(kind, "__name__", "") == "Series":
            return ["pd.Series(trial.rng.normal(size=9))"]
        if origin is tuple and parts and ... not in parts:
            items = [self._of_type(part, name)[:1] for part in parts]
            return [f"({', '.join(item[0] for item in items)})"] if len(items) > 1 and all(items) else []
        if origin in (dict, abc.Mapping) and len(parts) == 2:
            keys, values = (self._of_type(part, name)[:1] for part in parts)
            return [f"{{{key}: {value} for _ in range(6)}}" for key in keys for value in values]
        if origin in (tuple, set, frozenset) and parts:
            return [f"{origin.__name__}({items})" for items in self._lists(parts[0], name)]
        if origin in (list, abc.Sequence, abc.Iterable, abc.Collection):
            return self._lists(parts[0] if parts else int, name)
        scalars: dict[Any, list[str]] = {
            int: ["int(trial.rng.integers(1, 13))", "int(trial.rng.integers(1, 4))"],
            float: [_BELOW_ONE, _ABOVE_ONE],
            bool: ["bool(trial.rng.integers(2))"],
            str: [f"str({WORD}))", f'" ".join({WORD}, size=8))'],
        }
        return scalars.get(kind, []) if isinstance(kind, type) else []

    def _lists(self, kind: Any, name: str) -> list[str]:
        """Draws of a list whose items have the type `kind`."""
        if kind is int:
            return [f"trial.rng.integers({low}, 10, size=8).tolist()" for low in (-5, 1)]
        if kind is float:
            return [f"{draw}.tolist()" for draw in self._arrays("", "8", "")[:2]]
        if kind is str:
            return [f"{WORD}, size=8).tolist()"]
        return [f"[{item} for _ in range(8)]" for item in self._of_type(kind, name)]


def _in_range(parameter: Parameter, draws: list[str], *, is_fraction: bool) -> list[str]:
    """A number's draws, kept near its default, and between 0 and 1 if it is a fraction."""
    default = parameter.default
    if type(default) not in (int, float):
        return [each for each in draws if not (is_fraction and each == _ABOVE_ONE)]
    if not draws or not math.isfinite(default):
        return []
    if is_fraction and default in (0, 1) and parameter.annotation is not int:
        return [_BELOW_ONE]
    if type(default) is int and _BELOW_ONE not in draws:
        near = f"int(trial.rng.integers({default - default // 2}, {default + default // 2}))"
        return [near, *draws] if default > 3 else draws
    low, high = sorted([default / 2, default * 1.5])
    if 0 < default < 1:
        low, high = max(low, 2 * default - 1), min(high, (1 + default) / 2)
    near = f"trial.rng.uniform({low:.12g}, {high:.12g})"
    if re.fullmatch("eps|epsilon", parameter.name) and 0 < default < 1:
        return [_BELOW_ONE, near]  # near its default, leaving it out would change too little to be seen
    return [near if default else _BELOW_ONE]


def _is_fraction(parameter: Parameter, docstrings: Sequence[str]) -> bool:
    """Whether its name, or what a docstring says of it, makes it a probability or a fraction."""
    name = parameter.name
    return bool(
        re.search(rf"(^|_){_FRACTION}($|_)", name)
        or (name in ("p", "q") and type(parameter.default) is not int)
        or re.search(rf"\b{_FRACTION}\b", _description(name, docstrings), re.I)
        or re.search(rf"\b{_FRACTION} `?{name}\b", "\n".join(docstrings), re.I)
    )


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """A function's signature, with its annotations evaluated if they can be."""
    with suppress(Exception):  # an annotation may name what exists only for a type checker
        return inspect.signature(function, eval_str=True)
    with suppress(ValueError):  # a class that has its constructor from a built-in one
        return inspect.signature(function)
    return inspect.Signature()


def _is_array(kind: Any) -> bool:
    """Whether an annotation is an array or a tensor, or a union with one."""
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    kinds = typing.get_args(kind) if is_union else [kind]
    return any(getattr(each, "__name__", "") in ("ndarray", "NDArray", "Tensor") for each in kinds)


def _description(name: str, docstrings: Sequence[str]) -> str:
    """What a docstring says of a parameter: its entry in a list, or else the shape that follows its name."""
    entry = rf"^([ \t]*)(?:[-*] +|:param +)?`?{name}`?( *(?:\(.*?\) *)?(?::| -).*(?:\n\1[ \t]+\S.*)*)"
    inline = rf"(?<![\w.]){name}`?,?(?: (?:of|has|with|is|an?|array|matrix|vector|shape))*\s+({_SHAPE})"
    for docstring in docstrings:
        if found := re.search(entry, docstring, re.M):
            return found[2]
        if found := re.search(inline, docstring):
            return found[1]
    return ""
