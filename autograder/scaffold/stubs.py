"""Writes a function or class again with only its interface: signatures, fields and docstrings.

All is built from the syntax tree, so no comment comes along. Whatever names something private is left out.
"""

from __future__ import annotations

import ast
import builtins
import inspect
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter
from textwrap import indent
from typing import Any, TypeGuard

from autograder.intake.statements import DEFINITIONS
from autograder.intake.syntax import parse_tree

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
DefinitionNode = FunctionNode | ast.ClassDef

MAX_DEFAULT_CHARACTERS = 60

# These change how a thing is called. Any other, such as a cache, belongs to the answer.
_INTERFACE = re.compile(
    r"(\w+\.)*(property|setter|deleter|cached_property|staticmethod|classmethod|abstractmethod"
    r"|contextmanager|dataclass|total_ordering|unique)\b"
)
_COMPUTES = (ast.Lambda, ast.comprehension)


class _Code(str):
    """Text that `inspect.Signature` shows as it is."""

    def __repr__(self) -> str:
        return str(self)


@dataclass
class Stubs:
    """Writes the stubs of the solution whose source is `text`.

    `values` are the solution's names, and `known` those of them that students' notebooks have too.
    """

    text: str
    values: Mapping[str, Any]
    definitions: Mapping[str, DefinitionNode]
    known: set[str]
    graded: Collection[str] = ()

    def of(self, node: DefinitionNode) -> str:
        """The stub of a function or class."""
        decorators = [f"@{ast.unparse(each)}" for each in node.decorator_list if self._is_interface(each)]
        docstring = self._docstring(node)
        if isinstance(node, ast.ClassDef):
            bases = ", ".join(self._bases(node))
            head = f"class {node.name}({bases}):" if bases else f"class {node.name}:"
            blocks = [*docstring, "\n".join(self._fields(node)), *map(self.of, self._visible_members(node))]
            body = "\n\n".join(filter(None, blocks)) or "pass"
        else:
            keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
            head = f"{keyword} {node.name}{self._signature(node)}:"
            steps = [f"# TODO: write {node.name}.", "raise NotImplementedError"]
            if not is_written(node):
                steps = steps[1:] if isinstance(node.body[-1], ast.Raise) else ["pass"]
            body = "\n".join([*docstring, *steps])
        return "\n".join([*decorators, head, indent(body, "    ")])

    def members(self, node: ast.ClassDef) -> list[ast.stmt]:
        """A class's body, after what it inherits from private classes and does not replace."""
        own = {_name(part) for part in node.body}
        inherited = [part for base in self._private_bases(node) for part in self.members(base)]
        return [*(part for part in inherited if _name(part) not in own), *node.body]

    def mentioned(self, node: DefinitionNode) -> set[str]:
        """The names in an interface: in its signatures and fields, and in capitals in its docstrings."""
        names = set(re.findall(r"\b[A-Z][A-Z\d_]+\b", ast.get_docstring(node) or ""))
        if not isinstance(node, ast.ClassDef):
            return names.union(*map(names_in, filter(None, [node.args, node.returns])))
        fields = [part for part in self.members(node) if self._is_field(node, part)]
        return names.union(
            *map(names_in, [*node.bases, *fields]), *map(self.mentioned, self._visible_members(node))
        )

    def can_give(self, node: ast.AST) -> bool:
        """Whether code runs beside the stubs, and spells out no computation."""
        calls = [part for part in ast.walk(node) if isinstance(part, ast.Call)]
        return (
            self._is_known(node)
            and not any(isinstance(part, _COMPUTES) for part in ast.walk(node))
            and not any(names_in(call).intersection(self.graded) for call in calls)
        )

    def _is_known(self, node: ast.AST) -> bool:
        """Whether code uses only names that students' notebooks have."""
        attributes = [part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)]
        return not any(map(is_private, attributes)) and names_in(node) <= {*self.known, *vars(builtins)}

    def _is_interface(self, decorator: ast.expr) -> bool:
        is_accessor = isinstance(decorator, ast.Attribute) and decorator.attr in ("setter", "deleter")
        return bool(_INTERFACE.match(ast.unparse(decorator))) and (is_accessor or self._is_known(decorator))

    def _docstring(self, node: DefinitionNode) -> list[str]:
        if ast.get_docstring(node) is None:
            return []
        return [inspect.cleandoc(ast.get_source_segment(self.text, node.body[0]) or "")]

    def _signature(self, node: FunctionNode) -> inspect.Signature:
        """A function's signature, without what is private in its parameters, defaults and annotations."""
        args = node.args
        positional = [*args.posonlyargs, *args.args]
        defaults = dict(zip(reversed(positional), reversed(args.defaults), strict=False))
        defaults |= {
            arg: value for arg, value in zip(args.kwonlyargs, args.kw_defaults, strict=True) if value
        }
        kinds = {
            Parameter.POSITIONAL_ONLY: args.posonlyargs,
            Parameter.POSITIONAL_OR_KEYWORD: args.args,
            Parameter.VAR_POSITIONAL: [args.vararg] if args.vararg else [],
            Parameter.KEYWORD_ONLY: args.kwonlyargs,
            Parameter.VAR_KEYWORD: [args.kwarg] if args.kwarg else [],
        }
        parameters = [
            Parameter(
                arg.arg,
                kind,
                default=self._value(defaults[arg]) if arg in defaults else Parameter.empty,
                annotation=self._annotation(arg.annotation) or Parameter.empty,
            )
            for kind, each in kinds.items()
            for arg in each
            if not (is_private(arg.arg) and arg in defaults)  # as a memo or an accumulator is
        ]
        return inspect.Signature(
            parameters, return_annotation=self._annotation(node.returns) or Parameter.empty
        )

    def _annotation(self, node: ast.expr | None) -> _Code | None:
        """An annotation, or None if it names something that students lack."""
        if node is None or not self._is_known(node):
            return None
        source = ast.unparse(node)
        quoted = [
            word for word in re.findall(r"\w+", source) if word in self.values and word not in self.known
        ]
        return None if quoted else _Code(source)

    def _value(self, node: ast.expr) -> _Code:
        """A default as it is written, or else its value if that is a short literal, or else None."""
        if self.can_give(node):
            return _Code(ast.unparse(node))
        with suppress(Exception):
            literal = repr(eval(ast.unparse(node), dict(self.values)))
            ast.literal_eval(literal)
            if len(literal) <= MAX_DEFAULT_CHARACTERS:
                return _Code(literal)
        return _Code("None")

    def _private_bases(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        names = [name for name in map(ast.unparse, node.bases) if name not in {*self.known, node.name}]
        return [base for name in names if isinstance(base := self.definitions.get(name), ast.ClassDef)]

    def _bases(self, node: ast.ClassDef) -> list[str]:
        """A class's bases, with those of a private base in its place."""
        own = [ast.unparse(each) for each in [*node.bases, *node.keywords] if self._is_known(each)]
        above = [base for private in self._private_bases(node) for base in self._bases(private)]
        return list(dict.fromkeys([*above, *own]))

    def _visible_members(self, node: ast.ClassDef) -> list[DefinitionNode]:
        return [part for part in self.members(node) if is_visible(part)]

    def _is_field(self, node: ast.ClassDef, part: ast.stmt) -> bool:
        """Whether it declares a public field of a record, or a member of an enumeration."""
        name, cls = _name(part), self.values.get(node.name)
        declared = [getattr(cls, each, ()) for each in ("__dataclass_fields__", "_fields", "__members__")]
        is_bare = isinstance(part, ast.AnnAssign) and part.value is None
        is_constant = name.isupper() and "ClassVar" in ast.unparse(part)
        return not name.startswith("_") and not is_constant and (is_bare or any(name in d for d in declared))

    def _fields(self, node: ast.ClassDef) -> Iterator[str]:
        """Its fields, and those of its constants that its interface names."""
        mentioned = self.mentioned(node)
        for part in self.members(node):
            name = _name(part)
            if not isinstance(part, ast.Assign | ast.AnnAssign) or not name or name.startswith("_"):
                continue
            if self._is_field(node, part):
                annotation = ""
                if isinstance(part, ast.AnnAssign):
                    annotation = f": {self._annotation(part.annotation) or 'object'}"
                yield name + annotation + (f" = {self._value(part.value)}" if part.value else "")
            elif name in mentioned and self.can_give(part):
                yield ast.unparse(part)


def is_private(name: str) -> bool:
    """Whether a name begins with an underscore, and is none of Python's own such as `__init__`."""
    return name.startswith("_") and not name.endswith("__")


def is_visible(node: ast.AST) -> TypeGuard[DefinitionNode]:
    """Whether a statement of a class is a method or class that its users see."""
    if not isinstance(node, DEFINITIONS) or is_private(node.name):
        return False
    return not any(ast.unparse(each).endswith("overload") for each in node.decorator_list)


def is_written(node: ast.stmt) -> bool:
    """Whether it is a function that does something, as an abstract method does not."""
    if not isinstance(node, FunctionNode):
        return False
    steps = node.body[1:] if ast.get_docstring(node) is not None else node.body
    return not all(re.fullmatch(r"pass|\.\.\.|raise NotImplementedError.*", ast.unparse(s)) for s in steps)


def names_in(node: ast.AST) -> set[str]:
    """The names that code reads, also in its quoted annotations."""
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
    for annotation in [getattr(part, "annotation", None) for part in parts]:
        if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
            with suppress(SyntaxError):
                names |= names_in(parse_tree(annotation.value))
    return names


def _name(node: ast.stmt) -> str:
    """The one name that a statement of a class binds, or else ""."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return getattr(node, "name", "")
