from processes import output_of, run_source, start_python

PROGRAM = """
import multiprocessing, sys
import neighbour
import mxnet as mx
import mxnet.ndarray as F
from mxnet import image, np, npx
from mxnet.gluon.block import HybridBlock
from mxnet.gluon.probability.block.stochastic_block import StochasticBlock
from mxnet.gluon.rnn.rnn_cell import LSTMCell
from mxnet.gluon.data.vision import transforms
from mxnet.gluon.metric import Accuracy
from mxnet.gluon.nn import Dense

def library():
    return type(mx.nd.ones(1)).__module__.partition(".")[0]

if __name__ == "__main__":
    import mxsample
    assert (F, Dense, Accuracy) == (mxsample.nd, mxsample.gluon.nn.Dense, mxsample.metric.Accuracy)
    assert mxsample.random.set_reparameterize(None) is False
    assert F.__spec__.name == "mxsample.ndarray"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(mx.__version__, pool.apply_async(library).get(120), *sys.argv[1:])
"""


def test_a_script_its_neighbours_and_its_children_get_mxsample(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "neighbour.py").write_text("from mxnet import *; nd.ones")
    assert output_of(start_python("-m", "mxsample", tmp_path / "program.py", "-x", "1")).split() == [
        "1.9.1",
        "mxsample",
        "-x",
        "1",
    ]


def test_absent_modules_say_why():
    source = """
        import importlib
        import mxsample
        mxsample.install_as_mxnet()
        mxsample.install_as_mxnet()
        for name in ("mxnet.module", "mxnet.gluon.model_zoo.vision", "mxnet.nonsense"):
            try:
                importlib.import_module(name)
            except ImportError as error:
                print(error)
    """
    module, zoo, nonsense = run_source(source).splitlines()
    assert "out of scope" in module
    assert "out of scope" in zoo
    assert nonsense == "No module named 'mxnet.nonsense'"
