#include "bayesrule/mixtures.hpp"

#include "convert.hpp"

// The helpers for Gaussians and moments are those of gaussians.cpp, earlier in the same unit.
namespace bayesrule::python {

void bind_mixtures(py::module_& module) {
  module.def("expect", [](const py::tuple& rows, const std::optional<Input<std::size_t>>& subset,
                          const std::optional<Input<double>>& weights, const GaussianArrays& arrays,
                          const Input<double>& log_weights, std::string_view form, bool hard,
                          int threads) {
    const RowsView input(rows);
    const Scatter scatter = scatter_named(form);
    Expectation result = released(threads, [&](const Execution& how) {
      return expect(*input, view(subset), view(weights), view_of(arrays), view(log_weights),
                    scatter, hard ? Assignment::hard : Assignment::soft, how);
    });
    return py::make_tuple(
        to_array(std::move(result.masses), {count_of(arrays)}),
        to_arrays(std::move(result.moments), count_of(arrays), input->n_columns, scatter),
        result.log_likelihood);
  });
}

}  // namespace bayesrule::python
