"""Points an ONNX model's ScatterND nodes at strew's operator, which onnxruntime_op.c defines."""

import argparse
from collections.abc import Iterable, Iterator

import onnx
import onnx.inliner
import onnxruntime

DOMAIN = "strew"
LEFT_TO_ONNX_RUNTIME = {
    onnx.TensorProto.UNDEFINED,
    onnx.TensorProto.STRING,
    onnx.TensorProto.COMPLEX64,
    onnx.TensorProto.COMPLEX128,
}


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph, and the bodies of its If, Loop and Scan nodes at any depth."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def element_types(values: Iterable[onnx.ValueInfoProto]) -> dict[str, int]:
    return {value.name: value.type.tensor_type.elem_type for value in values}


def rewrite(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of the model in which strew runs each ScatterND whose element type it has."""
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    # ONNX Runtime infers no shape through a custom node, so the model records them first.
    model = onnx.shape_inference.infer_shapes(model)
    for graph in graphs_in(model.graph):
        types = element_types([*graph.value_info, *graph.output])
        for node in graph.node:
            if (
                node.op_type == "ScatterND"
                and node.domain in ("", "ai.onnx")
                and types.get(node.output[0], onnx.TensorProto.UNDEFINED)
                not in LEFT_TO_ONNX_RUNTIME
            ):
                node.domain = DOMAIN
    if all(opset.domain != DOMAIN for opset in model.opset_import):
        model.opset_import.append(onnx.helper.make_opsetid(DOMAIN, 1))
    return model


def open_session(model: onnx.ModelProto, library: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(library)
    return onnxruntime.InferenceSession(rewrite(model).SerializeToString(), options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("rewritten")
    paths = parser.parse_args()
    onnx.save(rewrite(onnx.load(paths.model)), paths.rewritten)
