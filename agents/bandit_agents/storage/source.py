"""What a function's code says, without its docstring, comments, annotations and layout."""

import __future__

import ast
import dis
import hashlib
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx"}
_READS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
_READS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")


class Code(NamedTuple):
    digest: str
    variables: tuple[str, ...]  # the globals and the variables of enclosing functions that it reads
    attributes: frozenset[str]
    imports: tuple[str, ...]


def read_source(function: FunctionType) -> Code:
    """From the syntax tree, which every version of Python agrees on, or else from the bytecode."""
    code = function.__code__
    # An importer can supply the source of a module that has no file of its own.
    linecache.lazycache(code.co_filename, function.__globals__)
    return _read_source(code, code.co_filename)


@lru_cache(4096)
def read_bytecode(code: CodeType) -> Code:
    steps = list(_steps(code))
    return Code(
        _digest([(step.opname, _operand(step)) for step in steps] + [code.co_varnames, code.co_exceptiontable]),
        tuple(sorted({step.argval for step in steps if step.opname in _READS_GLOBAL} | {*code.co_freevars})),
        frozenset(step.argval for step in steps if step.opname in _READS_ATTRIBUTE),
        tuple(sorted(_imports(steps))),
    )


@lru_cache(4096)
def _read_source(code: CodeType, filename: str) -> Code:
    live = read_bytecode(code)
    linecache.checkcache(filename)
    source = "".join(linecache.getlines(filename))
    # The file may have been edited since it was imported, so it counts only if it compiles to the live code.
    for whole in True, False:
        found = _definitions(source, code.co_flags & __future__.annotations.compiler_flag, whole)
        for compiled, node in found.get(code.co_qualname, ()):
            if read_bytecode(compiled).digest == live.digest:
                names: set[str] = set()
                # Defaults and decorators are left to the live function, whose values may differ from the file's.
                arguments = [argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)]
                digest = _digest([arguments, _plain(node.body, names)])
                variables = tuple(name for name in live.variables if name in names)
                return Code(digest, variables, live.attributes & names, live.imports)
    return live


@lru_cache(64)
def _definitions(source: str, flags: int, whole: bool) -> dict[str, list[tuple[CodeType, Definition]]]:
    """Each function by name. A notebook compiles statement by statement, to other bytecode than a `whole` file's."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            units = [tree] if whole else [ast.Module([statement], []) for statement in tree.body]
            modules = [compile(unit, "", "exec", flags, dont_inherit=True) for unit in units]
    except (SyntaxError, ValueError):
        return {}
    by_line: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            by_line.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            by_line.setdefault((node.name, [*node.decorator_list, node][0].lineno), []).append(node)
    found: dict[str, list[tuple[CodeType, Definition]]] = {}
    for code in (inner for module in modules for inner in _with_inner(module)):
        # Two lambdas on one line cannot be told apart.
        if len(nodes := by_line.get((code.co_name, code.co_firstlineno), [])) == 1:
            found.setdefault(code.co_qualname, []).append((code, nodes[0]))
    return found


def _plain(node: object, names: set[str]) -> object:
    """The tree as lists, without what has no effect or differs between versions. It adds the names that it meets."""
    if isinstance(node, list):
        return [_plain(each, names) for each in node if not _is_idle(each)]
    if isinstance(node, ast.Constant):
        return ["Constant", node.value]
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.Assign([node.target], node.value)
    if isinstance(node, ast.JoinedStr):
        node = ast.JoinedStr([part for part in node.values if getattr(part, "value", None) != ""])
    if isinstance(node, ast.AST):
        fields = [(name, _plain(value, names)) for name, value in ast.iter_fields(node) if name not in _IGNORED_FIELDS]
        return [type(node).__name__, [(name, value) for name, value in fields if value not in (None, [])]]
    if isinstance(node, str):
        names.add(node)
    return node


def _is_idle(node: object) -> bool:
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or isinstance(node, ast.Pass) or (isinstance(node, ast.AnnAssign) and node.value is None)


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """With each constant's value in place of its number, which a docstring moves."""
    for each in _with_inner(code):
        for step in dis.get_instructions(each):
            yield step._replace(arg=None, argval=each.co_consts[step.arg or 0]) if step.opcode in dis.hasconst else step


def _operand(step: dis.Instruction) -> object:
    if isinstance(step.argval, CodeType):
        return step.argval.co_varnames, step.argval.co_exceptiontable
    # A set of strings has another order in each process.
    return sorted(map(ascii, step.argval)) if isinstance(step.argval, frozenset) else (step.arg, step.argval)


def _imports(steps: list[dis.Instruction]) -> Iterator[str]:
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    for level, step in zip(steps, steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield "." * level.argval + step.argval


def _digest(plain: object) -> str:
    return hashlib.sha256(ascii(plain).encode()).hexdigest()
