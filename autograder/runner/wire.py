"""The format on the pipes: a JSON tree, then the bytes of its arrays.

A node of the tree is a JSON scalar, or a list of a codec's name and a value's parts. The grader decodes
what a student's process wrote, so only plain data can be expressed, and sizes are capped before anything
is allocated. The caps leave room for any one snapshot that `values.plain_copy` takes.
"""

from __future__ import annotations

import importlib.util
import json
import struct
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import IO, Any

import numpy as np

from autograder.runner import codecs
from autograder.runner.codecs.arrays import code_of, dtype_of, entries_of, is_plain

__all__ = ["Callback", "Opaque", "Reference", "WireError", "dumps", "is_plain", "read", "read_sized", "write"]

MAX_TREE_BYTES = 32 << 20
MAX_ARRAY_BYTES = 32 << 20
MAX_ITEMS = 2_000_000
MAX_DEPTH = 80
MAX_HASHING_SECONDS = 2.0  # of CPU time, for one message. The largest honest one needs a fraction of it

_SCALARS = frozenset([type(None), bool, float, str])
_PARSED = _SCALARS | {int}
_LEAST, _SHORT = -codecs.SHORT, codecs.SHORT
_SIZES = struct.Struct("<II")
# Escaping would merge two lone surrogates into one character.
_encode = json.JSONEncoder(check_circular=False, ensure_ascii=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


class WireError(Exception):
    """Bytes that are not a message, or a value that is too large for one."""


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that is not plain data, such as an object that equals everything."""

    kind: str


@dataclass(frozen=True)
class Reference:
    """Stands for an object that is kept on the student's side. `kind` is the name of its type."""

    number: int
    kind: str


@dataclass(frozen=True)
class Callback:
    """Stands for a function that stays with the grader and is called across the pipe."""

    number: int


def dumps(value: object, shared: Sequence[np.ndarray] = ()) -> bytes:
    """The message that `write` would send."""
    return b"".join(_pieces(value, shared))


def write(stream: IO[bytes], value: object, shared: Sequence[np.ndarray] = ()) -> None:
    """Send a value. Arrays in `shared` are held by both ends, and travel as their number.

    Raises TypeError for what cannot cross and WireError for what is too large, with nothing written.
    """
    for piece in _pieces(value, shared):
        stream.write(piece)
    stream.flush()


def read(
    stream: IO[bytes], shared: Sequence[np.ndarray] = (), callback: Callable[[int], object] | None = None
) -> Any:
    """Receive a value. Generators and callbacks are accepted only where `callback` is given."""
    return read_sized(stream, shared, callback)[0]


def read_sized(
    stream: IO[bytes], shared: Sequence[np.ndarray] = (), callback: Callable[[int], object] | None = None
) -> tuple[Any, int]:
    """Like `read`, but gives the value and how many bytes it took."""
    tree_size, array_size = _SIZES.unpack(_exactly(stream, _SIZES.size))
    _check_sizes(tree_size, array_size)
    text = _exactly(stream, tree_size)
    _check_items(text)
    reader = _Reader(stream, array_size, shared, callback)
    try:
        tree = _decode(text.decode("utf-8", "surrogatepass"))[0]
        value = tree if type(tree) in _PARSED else reader.value(tree, 0)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise WireError(type(error).__name__) from error
    if reader.array_bytes:
        raise WireError("the arrays are smaller than announced")
    return value, tree_size + array_size


def _pieces(value: object, shared: Sequence[np.ndarray]) -> list[Any]:
    arrays: list[np.ndarray] = []
    text = _encode(_tree(value, 0, shared, arrays)).encode("utf-8", "surrogatepass")
    size = sum([array.nbytes for array in arrays]) if arrays else 0
    _check_sizes(len(text), size)
    _check_items(text)
    return [_SIZES.pack(len(text), size) + text, *arrays]


def _tree(item: Any, depth: int, shared: Sequence[np.ndarray], arrays: list[np.ndarray]) -> object:
    """The node for a value. Its arrays are added to `arrays`."""
    kind = type(item)
    parts: Any
    if kind is tuple:
        name, parts = "tuple", item
    elif kind is list:
        name, parts = "list", item
    elif kind is np.ndarray and (code := code_of(item.dtype)):
        for number, array in enumerate(shared):
            if item is array:
                return ["shared", number]
        flat = item.ravel()
        arrays.append(flat.view(np.int64) if code[1] in "Mm" else flat)  # times have no buffer
        return ["array", code, *item.shape]
    elif kind in _SCALARS or (kind is int and _LEAST < item < _SHORT):
        return item
    elif isinstance(codec := codecs.find(item), codecs.Codec):
        name, parts = codec.name, _parts(codec, item)
    elif codec:
        return _tree(codec(item), depth, shared, arrays)
    elif kind is Callback or kind is Reference or kind is Opaque:
        name, parts = kind.__name__.lower(), vars(item).values()
    elif isinstance(item, np.random.Generator):
        name, parts = "generator", [item.bit_generator.state]
    else:
        raise TypeError(f"a value of type {codecs.kind_of(item)} cannot be passed to a graded function")
    if depth > MAX_DEPTH:
        raise WireError("nested too deeply")
    node: list[object] = [name]
    for part in parts:
        if type(part) in _SCALARS or (type(part) is int and _LEAST < part < _SHORT):
            node.append(part)
        else:
            node.append(_tree(part, depth + 1, shared, arrays))
    return node


def _parts(codec: codecs.Codec, item: Any) -> Any:
    try:
        parts = codec.split(item)
        if len(parts) > MAX_ITEMS:
            raise OverflowError
    except OverflowError:
        raise WireError("too large") from None
    if isinstance(parts, set | frozenset):
        # The order of a set of texts differs from run to run, and a handout's bytes should not.
        with suppress(TypeError, ArithmeticError):
            return sorted(parts)
    return parts


class _TooSlow(Exception):
    """The keys of a dict or a set take too long to insert."""


class _Reader:
    """Makes the values of one message's nodes, and keeps what is left of its allowances."""

    def __init__(
        self,
        stream: IO[bytes],
        array_bytes: int,
        shared: Sequence[np.ndarray],
        callback: Callable[[int], object] | None,
    ) -> None:
        self._stream, self._shared, self._callback = stream, shared, callback
        self.array_bytes, self._items, self._seconds = array_bytes, MAX_ITEMS, MAX_HASHING_SECONDS

    def value(self, node: Any, depth: int) -> Any:
        if type(node) is not list:
            raise WireError("an unknown kind of value")
        name = node[0]
        if name == "array":
            return self._array(node[1], node[2:])
        if depth > MAX_DEPTH:
            raise WireError("nested too deeply")
        parts = []
        for part in node[1:]:
            parts.append(part if type(part) in _PARSED else self.value(part, depth + 1))
        if name == "tuple":
            return tuple(parts)
        if name == "list":
            return parts
        if name in codecs.BY_NAME:
            return self._join(codecs.BY_NAME[name], parts)
        return self._stand_in(name, parts)

    def _array(self, code: str, shape: list[Any]) -> np.ndarray:
        dtype = dtype_of(code)
        size = entries_of(shape) * dtype.itemsize
        self.array_bytes -= size
        if self.array_bytes < 0:
            raise WireError("an array is larger than announced")
        array = np.empty(shape, dtype)
        if self._stream.readinto(array.view(np.int64) if code[1] in "Mm" else array) != size:  # type: ignore[attr-defined]
            raise EOFError
        if dtype.kind == "U" and array.ravel().view(np.uint32).max(initial=0) > sys.maxunicode:
            raise WireError("an array holds what is no character")
        return array

    def _join(self, codec: codecs.Codec, parts: list[Any]) -> Any:
        package = codec.name.rpartition(".")[0]
        if package and not _is_installed(package):
            return Opaque(codec.name)
        try:
            self._items -= codec.cost(parts) if codec.cost else 0
            if self._items < 0:
                raise WireError("too large")
            keys = parts[codec.keys] if codec.keys else ()
            if len(keys) < 100 and all(type(key) is str for key in keys):
                return codec.join(parts)
            if any(map(codecs.is_long_key, keys)):
                raise _TooSlow
            return codec.join(self._timed(parts))
        except _TooSlow:
            return Opaque(f"very large {codec.name}")
        except Exception as error:  # whatever a library raises for parts that make no value
            raise WireError(f"a {codec.name} that is not one") from error

    def _timed(self, parts: list[Any]) -> Iterator[Any]:
        """Hand out parts while there is time. Keys that were chosen to collide take quadratic time.

        Counting equal hashes would not do, since different ones can be made to probe the same slots.
        """
        start, next_look = time.thread_time(), 0.0
        try:
            for part in parts:
                if time.monotonic() > next_look:  # the cheaper clock
                    if time.thread_time() - start > self._seconds:
                        raise _TooSlow
                    next_look = time.monotonic() + 0.01
                yield part
        finally:
            self._seconds -= time.thread_time() - start

    def _stand_in(self, name: str, parts: list[Any]) -> Any:
        node: list[Any] = [name, *parts]
        match node:
            case "opaque", str(kind):
                return Opaque(kind[:100])
            case "reference", int(number), str(kind) if abs(number) < _SHORT:
                return Reference(number, kind[:100])
            case "shared", int(number):
                return self._shared[number]
            case "callback", int(number) if self._callback:
                return self._callback(number)
            case "generator", dict(state) if self._callback:
                generator = np.random.default_rng(0)
                generator.bit_generator.state = state
                return generator
        raise WireError("an unknown kind of value")


@cache
def _is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def _check_sizes(tree: int, arrays: int) -> None:
    if tree > MAX_TREE_BYTES or arrays > MAX_ARRAY_BYTES:
        raise WireError("too large")


def _check_items(text: bytes) -> None:
    """Bound the number of objects that parsing would make: each follows one of these marks."""
    if len(text) > MAX_ITEMS and sum(map(text.count, b",[{:")) > MAX_ITEMS:
        raise WireError("too large")


def _exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise EOFError
    return data
