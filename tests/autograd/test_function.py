import pytest

import mxsample as mx
from mxsample import autograd, nd


class ProductAndQuotient(autograd.Function):
    def forward(self, x, y):
        assert autograd.is_training() and not autograd.is_recording()
        self.save_for_backward(x, y)
        return x * y, x / y

    def backward(self, of_product, of_quotient):
        x, y = self.saved_tensors
        return of_product * y + of_quotient / y, of_product * x - of_quotient * x / (y * y)


class Reverse(autograd.Function):
    def forward(self, x):
        return x

    def backward(self, head):
        return -head


@pytest.fixture
def pair():
    x, y = nd.array([6]), nd.array([2])
    x.attach_grad(), y.attach_grad()
    return x, y


def test_a_function_with_several_outputs(pair):
    with autograd.record():
        product, quotient = ProductAndQuotient()(*pair)
    autograd.backward([product, quotient], retain_graph=True)
    assert [array.grad.asscalar() for array in pair] == [2.5, 4.5]
    product.backward()
    assert [array.grad.asscalar() for array in pair] == [2, 6]


def test_a_function_may_return_its_input(pair):
    x = pair[0]
    with autograd.record():
        y = 3 * Reverse()(x) + x
    y.backward()
    assert x.grad.asscalar() == -2


def test_an_instance_serves_one_call(pair):
    reverse = Reverse()
    reverse(pair[0])
    with pytest.raises(AssertionError, match="new instance"):
        reverse(pair[0])


def test_a_saved_array_must_not_change(pair):
    with autograd.record():
        product, _ = ProductAndQuotient()(*pair)
    pair[1][:] = 5
    with pytest.raises(mx.MXNetError, match="changed in place"):
        product.backward()


def test_a_gradient_of_the_wrong_shape_is_refused(pair):
    class Wrong(Reverse):
        def backward(self, head):
            return nd.ones(2)

    with autograd.record():
        y = Wrong()(pair[0])
    with pytest.raises(ValueError, match="Wrong: backward returned"):
        y.backward()
