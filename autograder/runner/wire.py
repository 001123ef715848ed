"""Serializes the messages between the grader and a child: a JSON tree, then the bytes of its arrays.

A node of the tree is a JSON scalar, or a list of a codec's name and a value's parts. The grader decodes what
a student's process wrote, so only plain data can be expressed, and sizes are capped before anything is
allocated. The caps leave room for any one result of `values.plain_copy`.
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
from autograder.runner.codecs.arrays import code_of, dtype_of, entries_of

MAX_TREE_BYTES = 32 << 20
MAX_ARRAY_BYTES = 32 << 20
MAX_ITEMS = 2_000_000
MAX_DEPTH = 80
MAX_HASHING_SECONDS = 2.0  # of CPU time, for one message. The largest honest one needs a fraction of it

_SCALARS = frozenset([type(None), bool, float, str])
_PARSED = _SCALARS | {int}
_SIZES = struct.Struct("<II")
# Escaping would merge two lone surrogates into one character.
_encode = json.JSONEncoder(check_circular=False, ensure_ascii=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


class WireError(Exception):
    """Raised for bytes that are not a message, and for a value that is too large for one."""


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
    """Return the bytes that `write` would send."""
    return b"".join(_serialize(value, shared))


def write(stream: IO[bytes], value: object, shared: Sequence[np.ndarray] = ()) -> None:
    """Send a value. Arrays in `shared` are held by both ends, and travel as their number.

    Raises TypeError for what cannot cross and WireError for what is too large, with nothing written.
    """
    for piece in _serialize(value, shared):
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
    tree_size, array_size = _SIZES.unpack(_read_exactly(stream, _SIZES.size))
    _check_sizes(tree_size, array_size)
    text = _read_exactly(stream, tree_size)
    _check_items(text)
    decoder = _Decoder(stream, array_size, shared, callback)
    try:
        tree = _decode(text.decode("utf-8", "surrogatepass"))[0]
        value = tree if type(tree) in _PARSED else decoder.value(tree, 0)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise WireError(type(error).__name__) from error
    if decoder.array_bytes:
        raise WireError("the arrays are smaller than announced")
    return value, tree_size + array_size


def _serialize(value: object, shared: Sequence[np.ndarray]) -> list[Any]:
    """Return a message in pieces: its sizes and tree, and then each array."""
    arrays: list[np.ndarray] = []
    text = _encode(_to_node(value, 0, shared, arrays)).encode("utf-8", "surrogatepass")
    size = sum(array.nbytes for array in arrays)
    _check_sizes(len(text), size)
    _check_items(text)
    return [_SIZES.pack(len(text), size) + text, *arrays]


def _to_node(item: Any, depth: int, shared: Sequence[np.ndarray], arrays: list[np.ndarray]) -> object:
    """Return the JSON node for a value, and append its arrays to `arrays`."""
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
    elif kind in _SCALARS or (kind is int and abs(item) < codecs.SHORT):
        return item
    elif isinstance(codec := codecs.find(item), codecs.Codec):
        name, parts = codec.name, _split(codec, item)
    elif codec:
        return _to_node(codec(item), depth, shared, arrays)
    elif kind is Callback or kind is Reference or kind is Opaque:
        name, parts = kind.__name__.lower(), vars(item).values()
    elif isinstance(item, np.random.Generator):
        name, parts = "generator", [item.bit_generator.state]
    else:
        raise TypeError(f"a value of type {codecs.kind_of(item)} cannot be passed to a graded function")
    if depth > MAX_DEPTH:
        raise WireError("nested too deeply")
    node: list[object] = [name]
    for part in parts:  # scalars skip a call each, since this counts toward the student's time
        if type(part) in _SCALARS or (type(part) is int and abs(part) < codecs.SHORT):
            node.append(part)
        else:
            node.append(_to_node(part, depth + 1, shared, arrays))
    return node


def _split(codec: codecs.Codec, item: Any) -> Any:
    """A value's parts, in the same order on every run."""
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


class _Decoder:
    """Turns the nodes of one message into values, and counts their size against the limits."""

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
        """Decode a node that is not a JSON scalar."""
        if type(node) is not list:
            raise WireError("an unknown kind of value")
        name = node[0]
        if name == "array":
            return self._array(node[1], node[2:])
        if depth > MAX_DEPTH:
            raise WireError("nested too deeply")
        parts = [part if type(part) in _PARSED else self.value(part, depth + 1) for part in node[1:]]
        if name == "tuple":
            return tuple(parts)
        if name == "list":
            return parts
        if name in codecs.BY_NAME:
            return self._join(codecs.BY_NAME[name], parts)
        return self._placeholder(name, parts)

    def _array(self, code: str, shape: list[Any]) -> np.ndarray:
        """Read the next array's bytes from the stream."""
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
        """Build a value from its parts. It is an Opaque if its library is missing or its keys are slow."""
        package = codec.name.rpartition(".")[0]
        if package and not _is_installed(package):
            return Opaque(codec.name)
        try:
            if codec.cost:
                self._items -= codec.cost(parts)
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
        """Yield the parts until the time for hashing is up. Keys chosen to collide take quadratic time.

        Counting equal hashes would not do, since different ones can be made to probe the same slots.
        """
        start, next_check = time.thread_time(), 0.0
        try:
            for part in parts:
                if time.monotonic() > next_check:  # the cheaper clock
                    if time.thread_time() - start > self._seconds:
                        raise _TooSlow
                    next_check = time.monotonic() + 0.01
                yield part
        finally:
            self._seconds -= time.thread_time() - start

    def _placeholder(self, name: str, parts: list[Any]) -> Any:
        """Decode a node that has no codec: it stands for something that is held elsewhere."""
        node: list[Any] = [name, *parts]
        match node:
            case "opaque", str(kind):
                return Opaque(kind[:100])
            case "reference", int(number), str(kind) if abs(number) < codecs.SHORT:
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
    """Refuse a text that would parse into too many objects. Each follows one of these characters."""
    if len(text) > MAX_ITEMS and sum(map(text.count, b",[{:")) > MAX_ITEMS:
        raise WireError("too large")


def _read_exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise EOFError
    return data
