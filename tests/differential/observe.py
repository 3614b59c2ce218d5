"""What a library makes of a case. As a script, it replaces the graphs in a file by what MXNet makes of them."""

import json
import sys
from pathlib import Path

import numpy as np
from differential.dice import Dice
from differential.matrix_cases import MAKERS


def plain(array):
    values = array.asnumpy()
    return {"dtype": values.dtype.name, "shape": list(values.shape), "values": values.ravel().tolist()}


def observe(mx, name, number, text):
    """The outputs, the changed state, the gradients and the inferred shapes. MXNet may refuse the later ones."""
    dice = Dice(name, number)
    inputs, attributes = MAKERS[name](dice)
    seen = {"call": f"{name}({[f'{array.dtype}{array.shape}' for array in inputs]}, {attributes})"}

    def convert(array):
        return mx.nd.array(array, dtype=array.dtype)

    try:
        with mx.np_shape(name.startswith("_np") and name != "_np_cumsum"):
            symbol = mx.sym.load_json(text)
            arrays = {f"x{index}": convert(array) for index, array in enumerate(inputs)}
            state = {key: arrays.pop(key) for key in symbol.list_auxiliary_states()}
            executor = symbol.bind(mx.cpu(), arrays, aux_states=state, grad_req="null")
            seen["outputs"] = [plain(output) for output in executor.forward(is_train=True)]
            seen["inputs"] = [plain(array) for _, array in sorted({**arrays, **state}.items())]
            if name.endswith("_update") or not inputs:
                return seen

            # Zeros, since MXNet leaves the gradient of a label or a length as it was.
            grads = {key: convert(np.zeros(array.shape, array.dtype)) for key, array in arrays.items()}
            executor = symbol.bind(mx.cpu(), arrays, grads, aux_states=state)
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
    path = Path(sys.argv[1])
    results = {
        name: [observe(mxnet, name, number, text) for number, text in enumerate(texts)]
        for name, texts in json.loads(path.read_text()).items()
    }
    path.write_text(json.dumps({"operators": mxnet.operator.get_all_registered_operators(), "results": results}))
