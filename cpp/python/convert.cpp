#include "convert.hpp"

#include <bit>
#include <chrono>

namespace bayesrule::python {
namespace {

py::array as_array(py::handle object, py::ssize_t ndim) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("expected a NumPy array");
  auto array = py::reinterpret_borrow<py::array>(object);
  if (array.ndim() != ndim) throw py::value_error("an array has the wrong number of dimensions");
  return array;
}

Column first_column(const py::array& array) {
  return {array.data(), type_of(array), array.strides(0)};
}

// The arrays stay alive as attributes of the matrix.
Rows sparse_rows(const py::object& matrix) {
  const auto [n_rows, n_columns] = matrix.attr("shape").cast<std::pair<std::size_t, std::size_t>>();
  const py::array starts = as_array(matrix.attr("indptr"), 1),
                  columns = as_array(matrix.attr("indices"), 1),
                  values = as_array(matrix.attr("data"), 1);
  if (!(starts.flags() & columns.flags() & values.flags() & py::array::c_style) ||
      static_cast<std::size_t>(starts.size()) != n_rows + 1 || columns.size() != values.size() ||
      type_of(starts) != type_of(columns)) {
    throw py::value_error("the arrays of the sparse matrix do not match");
  }
  const Sparse sparse(starts.data(), columns.data(), type_of(starts), values.data(),
                      type_of(values), static_cast<std::size_t>(values.size()));
  return {sparse, n_rows, n_columns};
}

}  // namespace

Type type_of(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const char kind = dtype.kind(), order = dtype.byteorder();
  const auto size = static_cast<std::size_t>(dtype.itemsize());
  if (order != (std::endian::native == std::endian::little ? '>' : '<')) {
    if (kind == 'f' && size == 8) return Type::f64;
    if (kind == 'f' && size == 4) return Type::f32;
    if (kind == 'i' || kind == 'u' || kind == 'b') {
      const int smallest = static_cast<int>(kind == 'i' ? Type::i8 : Type::u8);
      return static_cast<Type>(smallest + std::countr_zero(size));
    }
  }
  throw py::type_error("the kernels cannot read dtype " + std::string(py::str(dtype)));
}

Array view_array(const py::array& array, const std::string& name) {
  if (!(array.flags() & py::array::c_style)) throw py::value_error(name + " is not in C order");
  return {array.data(), type_of(array), {array.shape(), array.shape() + array.ndim()}};
}

RowsView::RowsView(const py::tuple& rows) {
  const py::object data = rows[0], recodings = rows[1];
  if (py::isinstance<py::tuple>(data)) {
    const std::size_t n_rows = py::len(data.cast<py::tuple>()[0]);
    for (const py::handle item : data) {
      if (py::len(item) != n_rows) throw py::value_error("columns differ in length");
      columns_.push_back(first_column(as_array(item, 1)));
    }
    rows_.emplace(columns_, n_rows);
  } else if (!py::isinstance<py::array>(data) && py::hasattr(data, "indptr")) {
    rows_.emplace(sparse_rows(data));
  } else {
    const py::array matrix = as_array(data, 2);
    rows_.emplace(first_column(matrix), matrix.strides(1),
                  static_cast<std::size_t>(matrix.shape(0)),
                  static_cast<std::size_t>(matrix.shape(1)));
  }
  if (recodings.is_none()) return;
  for (const py::handle item : recodings) {
    const auto pair = item.cast<py::tuple>();
    Recoding& recoding = recodings_.emplace_back(Recoding{pair[0].cast<std::int64_t>()});
    if (pair[1].is_none()) continue;
    if (!Input<std::int32_t>::check_(pair[1])) throw py::type_error("codes must be int32");
    recoding.codes = view(pair[1].cast<Input<std::int32_t>>());
  }
  rows_->recodings = recodings_;
}

Execution interruptible(int threads) {
  using Clock = std::chrono::steady_clock;
  static constexpr auto kPatience = std::chrono::milliseconds(100);
  return {threads, [next = Clock::time_point()]() mutable {
            const auto now = Clock::now();
            if (now < next) return false;
            if (std::exchange(next, now + kPatience) == Clock::time_point()) return false;
            const py::gil_scoped_acquire acquire;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            return false;
          }};
}

}  // namespace bayesrule::python
