import contextvars
import threading

import pytest

import pylibuv
from pylibuv import node


def settled(loop, function, *args):
    ends = []
    node.run(lambda: node.run_in_worker(function, *args).then(ends.append, ends.append), loop=loop)
    return ends[0]


def test_the_promise_has_the_result_or_the_exception(loop):
    assert settled(loop, divmod, 7, 2) == (3, 1)
    assert isinstance(settled(loop, divmod, 7, 0), ZeroDivisionError)


def test_the_loop_goes_on_while_a_worker_is_busy(loop):
    timer_ran, results = threading.Event(), []

    def main():
        node.run_in_worker(timer_ran.wait, 60).then(results.append)
        node.set_timeout(timer_ran.set, 1)

    node.run(main, loop=loop)
    assert results == [True]


def test_each_worker_can_run_a_loop_with_queues_of_its_own(loop):
    together, logs = threading.Barrier(2), []

    def program(name):
        log = []

        def main():
            node.set_timeout(log.append, 1, f"{name} timeout")
            node.next_tick(log.append, f"{name} tick")
            together.wait(60)

        node.run(main)
        return log

    node.run(
        lambda: node.Promise.all([node.run_in_worker(program, n) for n in "ab"]).then(logs.extend),
        loop=loop,
    )
    assert logs == [["a tick", "a timeout"], ["b tick", "b timeout"]]


def test_a_task_awaits_a_worker_that_sees_a_copy_of_its_context():
    variable = contextvars.ContextVar("variable")

    async def main():
        variable.set("task")
        await node.run_in_worker(variable.set, "worker")
        return await node.run_in_worker(variable.get)

    assert pylibuv.run(main()) == "task"


def test_what_is_not_callable_is_refused_at_the_call(loop):
    node.run(lambda: pytest.raises(TypeError, node.run_in_worker, 1), loop=loop)
