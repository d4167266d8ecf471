"""Follows an ONNX graph for an input of known shape.

What does not depend on the window, such as arithmetic on shapes, is worked out here by onnx's own evaluator.
Loops are unrolled, and only the branch that is taken is read.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har_export.graph.formulas.shapes import stack
from edge_har_export.graph.read_onnx.operators import operators
from edge_har_export.graph.value import MAX_LAYERS, Tape, UnsupportedLayerError, Value

_MISFITS = ArithmeticError, AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError


def walk(model: onnx.ModelProto, inputs: Mapping[str, Value], output: str, tape: Tape) -> Value:
    results = _Walk(model, tape).graph(model.graph, inputs, {})
    result = results[[port.name for port in model.graph.output].index(output)]
    if isinstance(result, UnsupportedLayerError):
        raise result
    if not isinstance(result, Value):
        raise EdgeHarError("The network's scores do not depend on its input. Export it again.")
    return result


class _Walk:
    """A node that cannot be read gives its error as its outputs, which matters only if the scores need it."""

    def __init__(self, model: onnx.ModelProto, tape: Tape) -> None:
        self._tape = tape
        self._opsets = {entry.domain: entry.version for entry in model.opset_import}
        self._operators = operators(self._opsets.get("", 1))

    def graph(self, graph: onnx.GraphProto, inputs: Mapping[str, Any], outer: Mapping[str, Any]) -> list[Any]:
        scope = ChainMap(dict(inputs), _initialisers(graph), dict(outer), {"": None})
        return self._outputs(graph, scope)

    def _outputs(self, graph: onnx.GraphProto, scope: ChainMap[str, Any]) -> list[Any]:
        for node in graph.node:
            origin = printable(f"node {node.name or node.output[0]:.120} ({node.op_type:.40})")
            self._tape.origins[:] = [origin]
            operands = [scope[name] for name in node.input]
            results: Sequence[Any] = []
            refusal = next((one for one in operands if isinstance(one, UnsupportedLayerError)), None)
            try:
                results = [] if refusal else self._node(node, operands, scope)
            except UnsupportedLayerError as error:
                refusal = error
            except _MISFITS:
                refusal = UnsupportedLayerError(origin, "its options or inputs are not supported")
            refusal = refusal or UnsupportedLayerError(origin, "not all of its outputs are supported")
            for place, name in enumerate(node.output):
                if name:
                    scope[name] = results[place] if place < len(results) else refusal
        return [scope[port.name] for port in graph.output]

    def _node(self, node: onnx.NodeProto, operands: list[Any], scope: Mapping[str, Any]) -> Sequence[Any]:
        op, attributes = node.op_type, dict(_attributes(node))
        if op == "If":
            return self.graph(attributes["then_branch" if _known(operands[0]) else "else_branch"], {}, scope)
        if op == "Loop":
            return self._loop(attributes["body"], scope, *operands)
        if op == "Identity":
            return operands
        if op in ("Shape", "Size") and isinstance(operands[0], Value):
            operands = [np.broadcast_to(np.float32(0), operands[0].shape)]
        if op == "CastLike" and isinstance(operands[1], Value):
            operands = [operands[0], np.zeros(1, np.float32)]
        if not any(map(_varies, operands)):
            feeds = {name: operand for name, operand in zip(node.input, operands, strict=True) if name}
            ins, outs = (
                [helper.make_empty_tensor_value_info(n) for n in names if n] for names in (feeds, node.output)
            )
            evaluator = ReferenceEvaluator(helper.make_graph([node], op, ins, outs), opsets=self._opsets)
            return [one if isinstance(one, list) else np.asarray(one) for one in evaluator.run(None, feeds)]
        if node.domain not in ("", "ai.onnx") or op not in self._operators:
            raise UnsupportedLayerError(self._tape.origins[-1], "that operator is not supported")
        if op == "Split":
            attributes["num_outputs"] = len(node.output)
        result = self._operators[op](*operands, **attributes)
        return result if isinstance(result, tuple) else [result]

    def _loop(
        self, body: onnx.GraphProto, outer: Mapping[str, Any], most: Any, going: Any, *state: Any
    ) -> list[Any]:
        fixed = _initialisers(body), dict(outer)
        rounds: list[list[Any]] = []
        going = np.array(True) if going is None else going
        while (most is None or len(rounds) < _known(most)) and _known(going):
            if len(rounds) == MAX_LAYERS:
                raise NotImplementedError
            given = zip(
                (port.name for port in body.input), (np.array(len(rounds)), going, *state), strict=True
            )
            going, *results = self._outputs(body, ChainMap(dict(given), *fixed))
            state = tuple(results[: len(state)])
            rounds.append(results[len(state) :])
        return [*state, *map(_stacked, zip(*rounds, strict=True))]


def _stacked(parts: Sequence[Any]) -> Any:
    if refusals := [part for part in parts if isinstance(part, UnsupportedLayerError)]:
        return refusals[0]
    # By way of the second axis, which keeps a batch of one apart from the new axis.
    return stack(parts, 1).swapaxes(0, 1) if _varies(list(parts)) else np.stack(parts)


def _known(number: Any) -> Any:
    if isinstance(number, UnsupportedLayerError):
        raise number
    if isinstance(number, Value):
        raise UnsupportedLayerError(number.tape.origins[-1], "it branches on the data")
    return number.item()


def _varies(operand: object) -> bool:
    return any(map(_varies, operand)) if isinstance(operand, list) else isinstance(operand, Value)


def _initialisers(graph: onnx.GraphProto) -> dict[str, Any]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def _attributes(node: onnx.NodeProto) -> Iterator[tuple[str, Any]]:
    for attribute in node.attribute:
        value = helper.get_attribute_value(attribute)
        yield attribute.name, value.decode() if isinstance(value, bytes) else value
