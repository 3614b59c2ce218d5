"""What a library makes of each case, as a graph of one node. Run as a script, it saves what MXNet does."""

import json
import sys

import numpy as np
from differential.cases import MAKERS, Dice

CASES = 24
VARIADIC = ("add_n", "Concat", "_npi_concatenate", "stack")


def graph(name, count, attributes):
    attrs = {key: str(value) for key, value in attributes.items()}
    attrs.update({"num_args": str(count)} if name in VARIADIC else {})
    nodes = [{"op": "null", "name": f"x{index}", "inputs": []} for index in range(count)]
    nodes.append({"op": name, "name": "y", "attrs": attrs, "inputs": [[index, 0, 0] for index in range(count)]})
    outputs = attributes.get("num_outputs") or attributes.get("sections") or len(attributes.get("indices", ()))
    outputs = outputs or 1 + (name == "moments" or attributes.get("ret_typ") == "both")
    heads = [[count, index, 0] for index in range(outputs)]
    return json.dumps(
        {"nodes": nodes, "arg_nodes": list(range(count)), "heads": heads, "attrs": {"mxnet_version": ["int", 10901]}}
    )


def plain(array):
    values = array.asnumpy()
    return {"dtype": values.dtype.name, "shape": list(values.shape), "values": values.ravel().tolist()}


def observe(mx, name, number):
    """The inferred shapes, the outputs, the changed state and the gradients. MXNet may refuse the later ones."""
    dice = Dice(name, number)
    inputs, attributes = MAKERS[name](dice)
    seen = {"call": f"{name}({[f'{array.dtype}{array.shape}' for array in inputs]}, {attributes})"}

    def convert(array):
        return mx.nd.array(array, dtype=array.dtype)

    try:
        with mx.np_shape(name.startswith("_np") and name != "_np_cumsum"):
            symbol = mx.sym.load_json(graph(name, len(inputs), attributes))
            arrays = {f"x{index}": convert(array) for index, array in enumerate(inputs)}
            state = {key: arrays.pop(key) for key in symbol.list_auxiliary_states()}
            executor = symbol.bind(mx.cpu(), arrays, aux_states=state, grad_req="null")
            seen["outputs"] = [plain(output) for output in executor.forward(is_train=True)]
            seen["inputs"] = [plain(array) for _, array in sorted({**arrays, **state}.items())]
            if name.endswith("_update") or not inputs:
                return seen

            grads = {key: convert(dice.array(array.shape).astype(array.dtype)) for key, array in arrays.items()}
            executor = symbol.bind(mx.cpu(), arrays, grads, grad_req="add" if number % 4 == 3 else "write")
            outputs = executor.forward(is_train=True)
            executor.backward([convert(dice.array(output.shape).astype(output.dtype)) for output in outputs])
            seen["gradients"] = [plain(gradient) for gradient in grads.values()]
            seen["inferred"] = symbol.infer_shape_partial(x0=inputs[0].shape)[:2]
    except mx.MXNetError as error:
        seen["refusal"] = str(error).strip().splitlines()[-1]
    return json.loads(json.dumps(seen))


if __name__ == "__main__":
    import mxnet

    np.seterr(all="ignore")
    results = {name: [observe(mxnet, name, number) for number in range(CASES)] for name in MAKERS}
    with open(sys.argv[1], "w") as file:
        json.dump({"operators": mxnet.operator.get_all_registered_operators(), "results": results}, file)
