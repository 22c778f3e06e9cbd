#include "gil.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include "base/process.hpp"
#include "base/threads.hpp"

namespace xatm::python {
namespace {

/// An interpreter that is shutting down ends a daemon thread as it asks for the GIL, by unwinding
/// its stack. Our destructors would then run without the GIL, so the thread stays here instead.
template <class Step>
std::exception_ptr or_stay(const Step& step) {
  try {
    step();
    return nullptr;
  } catch (const abi::__forced_unwind&) {
    for (;;) {
      ::pause();
    }
  } catch (...) {
    return std::current_exception();
  }
}

void throw_any(const std::exception_ptr& thrown) {
  if (thrown) {
    std::rethrow_exception(thrown);
  }
}

/// Does the main thread's waiting, since a driver's own wait does not return for a signal.
class StandIn {
 public:
  /// Null while it is at work, as for a signal handler that itself runs a statement.
  static StandIn* for_this_thread() {
    static StandIn* one = nullptr;  // never destroyed, since its thread never ends
    if (::gettid() != ::getpid()) {
      return nullptr;
    }
    if (one == nullptr || one->birthplace_.inherited()) {
      one = new StandIn;
    }
    return one->is_taken_ ? nullptr : one;
  }

  void start(const std::function<void()>& work) {
    is_taken_ = true;
    std::unique_lock lock{mutex_};
    work_ = &work;
    lock.unlock();
    changed_.notify_one();
  }

  [[nodiscard]] bool finishes_by(detail::Deadline deadline) {
    std::unique_lock lock{mutex_};
    return changed_.wait_until(lock, deadline, [this] { return work_ == nullptr; });
  }

  [[nodiscard]] std::exception_ptr take_outcome() {
    is_taken_ = false;
    return std::exchange(thrown_, nullptr);
  }

 private:
  void serve() {
    for (;;) {
      std::unique_lock lock{mutex_};
      changed_.wait_until(lock, detail::Deadline::max(), [this] { return work_ != nullptr; });
      lock.unlock();
      thrown_ = or_stay(*work_);
      lock.lock();
      work_ = nullptr;
      lock.unlock();
      changed_.notify_one();
    }
  }

  detail::Birthplace birthplace_;
  bool is_taken_ = false;
  std::mutex mutex_;
  detail::Condition changed_;
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr thrown_;
  detail::Thread thread_{[this] { serve(); }};
};

}  // namespace

void without_gil(const std::function<void()>& work) {
  PyThreadState* state = PyEval_SaveThread();
  const std::exception_ptr thrown = or_stay(work);
  throw_any(or_stay([state] { PyEval_RestoreThread(state); }));
  throw_any(thrown);
}

void with_gil(const std::function<void()>& work) {
  PyGILState_STATE state{};
  throw_any(or_stay([&] { state = PyGILState_Ensure(); }));
  const std::exception_ptr thrown = or_stay(work);
  throw_any(or_stay([state] { PyGILState_Release(state); }));
  throw_any(thrown);
}

void interruptibly(const std::function<void()>& work, const std::function<void()>& cut) {
  constexpr detail::Millis between_looks{50};
  StandIn* stand_in = StandIn::for_this_thread();
  if (stand_in == nullptr) {
    return without_gil(work);
  }
  stand_in->start(work);
  std::exception_ptr raised;
  for (bool finished = false; !finished;) {
    without_gil([&] {
      if (raised) {
        cut();
      }
      finished = stand_in->finishes_by(detail::Clock::now() + between_looks);
    });
    if (!finished && !raised && PyErr_CheckSignals() != 0) {
      raised = std::make_exception_ptr(py::error_already_set{});
    }
  }
  const std::exception_ptr thrown = stand_in->take_outcome();
  throw_any(raised ? raised : thrown);
}

py::object call(const py::handle& function, const py::tuple& arguments) {
  PyObject* result = nullptr;
  throw_any(or_stay([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); }));
  if (result == nullptr) {
    throw py::error_already_set{};
  }
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace xatm::python
