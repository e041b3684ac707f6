// Conversions between Python objects and the library's views, shared by every topic.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <span>
#include <vector>

#include "bayesrule/arrays.hpp"
#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule::python {

namespace py = pybind11;

// A C-order array of T, converted if need be.
template <class T>
using Input = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> view(const Input<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<const T> view(const std::optional<Input<T>>& array) {
  return array ? view(*array) : std::span<const T>();
}

template <class T>
std::span<T> writable(py::array_t<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// An array that takes over the vector's memory.
template <class T>
py::array_t<T> to_array(std::vector<T>&& values, py::array::ShapeContainer shape) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const T* data = owned->data();
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  owned.release();
  return py::array_t<T>(std::move(shape), data, owner);
}

// Throws TypeError unless the dtype is one that the library reads, in the machine's byte order.
Type type_of(const py::array& array);

// Throws ValueError, with the name, unless the array is in C order.
Array view_array(const py::array& array, const std::string& name);

// The library's view of a bayesrule.kernels.rows.Rows, which must outlive it.
class RowsView {
 public:
  explicit RowsView(const py::tuple& rows);
  RowsView(const RowsView&) = delete;

  const Rows& operator*() const { return *rows_; }
  const Rows* operator->() const { return &*rows_; }

 private:
  std::vector<Column> columns_;
  std::vector<Recoding> recodings_;
  std::optional<Rows> rows_;
};

// An Execution that Ctrl-C cancels, by throwing Python's own error out of the call.
Execution interruptible(int threads);

// Runs work(execution) without the GIL.
template <class Work>
auto released(int threads, Work work) {
  const Execution execution = interruptible(threads);
  const py::gil_scoped_release release;
  return work(execution);
}

}  // namespace bayesrule::python
