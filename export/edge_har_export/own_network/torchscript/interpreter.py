"""Follows the code of a TorchScript file, which is a small part of Python. None of it reaches Python itself.

A name is only ever looked up among the code's own variables, a module's stored fields and `operations`.
"""

import ast
import math
from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har_export.own_network.checkpoint import StandIn
from edge_har_export.own_network.torchscript.operations import operation

MAX_STATEMENTS = 200_000  # in one pass through the network
Scope = dict[str, Any]


def _unsupported(what: str) -> EdgeHarError:
    return EdgeHarError(
        f"The TorchScript file uses {printable(what):.120}, which is not supported. Export the network as "
        "ONNX, or give its source as MODULE:FACTORY and this file as --weights."
    )


class Scripted(nn.Module):
    def __init__(self, program: "Program", kind: ast.ClassDef, fields: Scope) -> None:
        super().__init__()
        self.fields, self._program = fields, program
        self._methods = {part.name: part for part in kind.body if isinstance(part, ast.FunctionDef)}
        self._hooked = any(
            isinstance(part, ast.Assign) and "hooks" in ast.unparse(part.targets[0]) for part in kind.body
        )
        self._modules.update({name: part for name, part in fields.items() if isinstance(part, Scripted)})

    def forward(self, *arguments: Any, method: str = "forward", keywords: Scope | None = None) -> Any:
        if self._hooked or "__setstate__" in self._methods:
            raise _unsupported("hooks or __setstate__")
        return self._program.call(self._methods[method], [self, *arguments], keywords or {})

    def __deepcopy__(self, _: object) -> "Scripted":
        """It is always in evaluation mode and on the CPU, so there is nothing to protect."""
        return self


class Program:
    def __init__(self, sources: Mapping[str, bytes], constants: Sequence[Any]) -> None:
        self._constants = {f"c{place}": constant for place, constant in enumerate(constants)}
        self._definitions = {
            f"{module}.{part.name}": part
            for module, source in sources.items()
            for part in ast.parse(source).body
            if isinstance(part, ast.ClassDef | ast.FunctionDef)
        }
        self._modules: dict[int, Scripted] = {}
        self._depth = self._statements = 0

    def module(self, stored: StandIn) -> Scripted:
        if id(stored) not in self._modules:
            kind = self._definitions.get(stored.name)
            if not isinstance(kind, ast.ClassDef) or not isinstance(stored.state, dict):
                raise _unsupported(stored.name)
            fields = {
                name: self.module(one) if isinstance(one, StandIn) else one
                for name, one in stored.state.items()
            }
            self._modules[id(stored)] = type(kind.name, (Scripted,), {})(
                self, kind, fields | {"training": False}
            )
        return self._modules[id(stored)]

    def call(self, function: ast.FunctionDef, arguments: Sequence[Any], keywords: Scope) -> Any:
        names = [argument.arg for argument in function.args.args]
        defaults = zip(reversed(names), reversed(function.args.defaults), strict=False)
        scope: Scope = {"inf": math.inf, "nan": math.nan}
        scope |= {name: self._value(default, scope) for name, default in defaults}
        scope |= dict(zip(names, arguments, strict=False)) | keywords
        self._statements *= self._depth > 0
        self._depth += 1
        try:
            # TorchScript moves every return to the end of its function.
            self._run(function.body, scope)
        finally:
            self._depth -= 1
        return scope.get("return")

    def _run(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            self._statements += 1
            if self._statements > MAX_STATEMENTS:
                raise _unsupported(f"over {MAX_STATEMENTS} steps")
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self._value(value, scope), scope)
                case ast.Return(ast.expr() as value):
                    scope["return"] = self._value(value, scope)
                case ast.Expr(value):
                    self._value(value, scope)
                case ast.If(test, body, otherwise):
                    self._run(body if self._value(test, scope) else otherwise, scope)
                case ast.For(target, items, body):
                    for item in self._value(items, scope):
                        self._assign(target, item, scope)
                        self._run(body, scope)
                case ast.While(test, body):
                    while self._value(test, scope):
                        self._run(body, scope)
                case ast.Pass():
                    pass
                case _:
                    raise _unsupported(ast.unparse(statement))

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(targets):
                for pair in zip(targets, value, strict=True):
                    self._assign(*pair, scope)
            case _:
                raise _unsupported(f"an assignment to {ast.unparse(target)}")

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return scope[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand, scope)
            case ast.List(items) | ast.Tuple(items):
                return (list if isinstance(node, ast.List) else tuple)(
                    self._value(item, scope) for item in items
                )
            case ast.Dict(keys, values):
                return {
                    self._value(key, scope): self._value(value, scope)
                    for key, value in zip(keys, values, strict=True)
                    if key
                }
            case ast.Subscript(items, index):
                return self._value(items, scope)[self._value(index, scope)]
            case ast.Attribute(ast.Name("CONSTANTS"), name):
                return self._constants[name]
            case ast.Attribute() if ast.unparse(node) in self._definitions:
                return self._definitions[ast.unparse(node)]
            case ast.Attribute(owner, name) | ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
                if isinstance(module := self._value(owner, scope), Scripted):
                    return module.fields[name]
            case ast.Call(ast.Name("annotate"), [ast.Name("int" | "float" as kind), operand]):
                return (int if kind == "int" else float)(self._value(operand, scope))
            case ast.Call(ast.Name("annotate" | "unchecked_cast"), [_, operand]):
                return self._value(operand, scope)
            case ast.Call(ast.Name("uninitialized")):
                return None
            case ast.Call():
                return self._called(node, scope)
        raise _unsupported(ast.unparse(node))

    def _called(self, node: ast.Call, scope: Scope) -> Any:
        name, arguments = ast.unparse(node.func), [self._value(argument, scope) for argument in node.args]
        keywords = {str(keyword.arg): self._value(keyword.value, scope) for keyword in node.keywords}
        if function := operation(name):
            return function(*arguments, **keywords)
        defined = self._definitions.get(name) or scope.get(name)
        if isinstance(defined, ast.FunctionDef):
            return self.call(defined, arguments, keywords)
        if isinstance(defined, ast.ClassDef) and list(map(ast.unparse, defined.bases)) == ["NamedTuple"]:
            return tuple(arguments)
        if (
            isinstance(node.func, ast.Attribute)
            and not name.startswith(("torch.", "ops."))
            and isinstance(module := self._value(node.func.value, scope), Scripted)
        ):
            return module(*arguments, method=node.func.attr, keywords=keywords)
        raise _unsupported(name)
