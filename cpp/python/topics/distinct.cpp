#include "bayesrule/distinct.hpp"

#include "convert.hpp"

namespace bayesrule::python {

void bind_distinct(py::module_& module) {
  module.def("number_items", [](const py::array& array) {
    if (array.ndim() != 1) throw py::value_error("an array has the wrong number of dimensions");
    const Items items = {array.data(), array.strides(0),
                         static_cast<std::size_t>(array.itemsize())};
    py::array_t<std::int32_t> codes(array.size());
    const auto out = writable(codes);
    auto firsts = released(1, [&](const Execution& how) { return number_items(items, out, how); });
    const std::size_t count = firsts.size();
    return py::make_tuple(codes, to_array(std::move(firsts), {count}));
  });

  module.def("distinct_integers",
             [](const py::tuple& rows, const std::optional<Input<double>>& weights, int threads) {
               const RowsView input(rows);
               auto columns = released(threads, [&](const Execution& how) {
                 return distinct_integers(*input, view(weights), how);
               });
               std::vector<std::optional<py::array>> arrays(columns.size());
               for (std::size_t j = 0; j < columns.size(); ++j) {
                 if (!columns[j]) continue;
                 const std::size_t count = columns[j]->size();
                 arrays[j] = to_array(std::move(*columns[j]), {count});
               }
               return arrays;
             });
}

}  // namespace bayesrule::python
