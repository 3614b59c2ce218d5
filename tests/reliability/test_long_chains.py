"""100,000 nodes in a row. Each test has a process of its own, since an overflow of the C stack would end it."""

from processes import run_source


def test_a_graph_goes_through_backward_pickle_and_deletion():
    source = """
        import pickle
        import mxsample as mx
        net = mx.sym.var("x")
        for _ in range(50_000):
            net = -(net + 1)
        net = pickle.loads(pickle.dumps(3 * net))
        executor = net.simple_bind(mx.cpu(), x=(2,))
        output = executor.forward(is_train=True, x=mx.nd.array([1, 2]))[0]
        executor.backward(mx.nd.array([1, 10]))
        print(output.asnumpy(), executor.grad_dict["x"].asnumpy())
        del net, executor, output
        print("deleted")
    """
    assert run_source(source) == "[3. 6.] [ 3. 30.]\ndeleted\n"


def test_a_tape_goes_through_backward_pickle_and_deletion():
    source = """
        import pickle
        import mxsample as mx
        x = mx.nd.array([1, 2])
        x.attach_grad()

        def record():
            with mx.autograd.record():
                y = x
                for _ in range(50_000):
                    y = -(y + 1)
                return 3 * y

        y = record()
        copy = pickle.loads(pickle.dumps(y))
        y.backward(mx.nd.array([1, 10]))
        print(copy.asnumpy(), x.grad.asnumpy())
        y = record()
        del y
        print("deleted")
    """
    assert run_source(source) == "[3. 6.] [ 3. 30.]\ndeleted\n"
