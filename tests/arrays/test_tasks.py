"""Modes belong to an asyncio task, as they do to a thread."""

import asyncio

import mxsample as mx
from mxsample import autograd, nd


def test_tasks_that_record_across_an_await_keep_their_own_terms():
    async def differentiate(pauses):
        x = nd.array([2.0])
        x.attach_grad()
        with autograd.record():
            y = x * x
            for _ in range(pauses):
                await asyncio.sleep(0)
            y = y + 3 * x
        y.backward()
        return x.grad.asscalar(), autograd.is_recording()

    async def both():
        return await asyncio.gather(differentiate(1), differentiate(3))

    assert asyncio.run(both()) == [(7, False), (7, False)]
    assert not autograd.is_recording()


def test_a_task_does_not_see_the_scopes_of_another():
    def seen():
        return mx.current_context(), mx.is_np_shape(), autograd.is_training()

    async def inside():
        with mx.cpu(3), mx.np_shape(), autograd.train_mode():
            await asyncio.sleep(0)
            return seen()

    async def outside():
        return seen()

    async def both():
        return await asyncio.gather(inside(), outside())

    assert asyncio.run(both()) == [(mx.cpu(3), True, True), (mx.cpu(0), False, False)]
