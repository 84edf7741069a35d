// An extension whose operation can be cancelled: `await alarms.ring_after(ms)`.
#include <pylibuv.h>

#include <pybind11/pybind11.h>

#include <atomic>

namespace py = pybind11;

namespace {

std::atomic<int> open_alarms;

struct Alarm {
    uv_timer_t timer;
    pylibuv_loop* loop;
    py::object future;
};

void on_due(uv_timer_t* timer) {
    auto* alarm = static_cast<Alarm*>(timer->data);
    pylibuv_resolve(alarm->loop, alarm->future.ptr(), nullptr);
}

void on_closed(uv_handle_t* timer) {
    auto* alarm = static_cast<Alarm*>(timer->data);
    pylibuv_release(alarm->loop);
    delete alarm;
    open_alarms--;
}

// The one place for clean-up. It rang, or its task was cancelled, or the loop is closing.
void on_wait_over(pylibuv_loop* loop, void* data, int /* status */) {
    auto* alarm = static_cast<Alarm*>(data);
    alarm->future = py::object();  // while we have the GIL
    loop->uv->uv_close(reinterpret_cast<uv_handle_t*>(&alarm->timer), on_closed);
}

py::object ring_after(uint64_t ms) {
    pylibuv_loop* loop = pylibuv_join(nullptr);
    if (loop == nullptr)
        throw py::error_already_set();
    auto future = py::reinterpret_steal<py::object>(pylibuv_new_future(loop));
    auto* alarm = new Alarm{{}, loop, future};
    if (!future || pylibuv_on_cancel(loop, future.ptr(), on_wait_over, alarm) < 0) {
        py::error_already_set error;
        delete alarm;
        pylibuv_release(loop);
        throw error;
    }
    alarm->timer.data = alarm;
    loop->uv->uv_timer_init(loop->raw, &alarm->timer);
    loop->uv->uv_timer_start(&alarm->timer, on_due, ms, 0);
    open_alarms++;
    return future;
}

}  // namespace

PYBIND11_MODULE(alarms, module) {
    if (pylibuv_import() == nullptr)
        throw py::error_already_set();
    module.def("ring_after", ring_after, "A future that is done after `ms` milliseconds.");
    module.def("count", [] { return open_alarms.load(); }, "How many alarms have a timer.");
}
