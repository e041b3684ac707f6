#include "bayesrule/gaussians.hpp"

#include "bayesrule/mixtures.hpp"
#include "convert.hpp"

namespace bayesrule::python {
namespace {

// A bayesrule.kernels.gaussians.Gaussians: columns, means and whiteners.
using GaussianArrays = std::tuple<Input<std::int32_t>, Input<double>, Input<double>>;

Gaussians view_of(const GaussianArrays& arrays) {
  const auto& [columns, means, whiteners] = arrays;
  return {view(columns), view(means), view(whiteners), whiteners.ndim() == 2};
}

std::size_t count_of(const GaussianArrays& arrays) { return py::len(std::get<1>(arrays)); }

Scatter scatter_named(std::string_view name) {
  return name == "full" ? Scatter::full : name == "pooled" ? Scatter::pooled : Scatter::diagonal;
}

py::tuple to_arrays(Moments&& moments, std::size_t n, std::size_t d, Scatter form) {
  using Shape = std::vector<std::size_t>;
  const bool diagonal = form == Scatter::diagonal;
  const Shape scatter = diagonal ? Shape{n, d} : Shape{form == Scatter::full ? n : 1, d, d};
  return py::make_tuple(to_array(std::move(moments.weights), diagonal ? Shape{n, d} : Shape{n}),
                        to_array(std::move(moments.means), {n, d}),
                        to_array(std::move(moments.scatter), scatter));
}

}  // namespace

void bind_gaussians(py::module_& module) {
  module.def("moments",
             [](const py::tuple& rows, const Input<std::int32_t>& labels, std::size_t n_labels,
                const std::optional<Input<double>>& weights, std::string_view form,
                const std::optional<GaussianArrays>& fill, int threads) {
               const RowsView input(rows);
               const Gaussians gaussians = fill ? view_of(*fill) : Gaussians{};
               Moments result = released(threads, [&](const Execution& how) {
                 return moments(*input, view(labels), n_labels, view(weights), scatter_named(form),
                                fill ? &gaussians : nullptr, how);
               });
               return to_arrays(std::move(result), n_labels, input->n_columns, scatter_named(form));
             });

  module.def("mahalanobis", [](const py::tuple& rows, const GaussianArrays& arrays, int threads) {
    const RowsView input(rows);
    const std::size_t count = count_of(arrays);
    py::array_t<double> out({input->n_rows, count});
    released(threads, [&, to = writable(out)](const Execution& how) {
      mahalanobis(*input, view_of(arrays), count, to, how);
    });
    return out;
  });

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
