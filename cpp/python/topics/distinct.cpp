#include "bayesrule/distinct.hpp"

#include "convert.hpp"

namespace bayesrule::python {

void bind_distinct(py::module_& module) {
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
