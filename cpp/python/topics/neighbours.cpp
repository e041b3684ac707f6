#include "bayesrule/neighbours.hpp"

#include "convert.hpp"

namespace bayesrule::python {
namespace {

NeighbourIndex make_index(const py::array& points, std::string_view metric,
                          const std::optional<Input<double>>& centre,
                          const std::optional<Input<double>>& scales, int threads) {
  const Array array = view_array(points, "points");
  return released(threads, [&](const Execution& how) {
    return NeighbourIndex(array, metric_named(metric), view(centre), view(scales), how);
  });
}

py::tuple find_nearest(const NeighbourIndex& index, const py::tuple& rows, std::size_t k,
                       int threads) {
  const RowsView input(rows);
  py::array_t<double> distances({input->n_rows, k});
  py::array_t<std::int64_t> indices({input->n_rows, k});
  released(threads, [&, to = writable(distances), at = writable(indices)](const Execution& how) {
    index.nearest(*input, k, to, at, how);
  });
  return py::make_tuple(distances, indices);
}

}  // namespace

void bind_neighbours(py::module_& module) {
  py::class_<NeighbourIndex>(module, "NeighbourIndex").def("nearest", find_nearest);

  module.def("make_search", make_index);

  module.def("leave_one_out", [](const Input<double>& points, const Input<std::int32_t>& groups,
                                 std::size_t n_groups, const Input<double>& weights,
                                 std::string_view window, double rtol, const Input<double>& queries,
                                 const Input<double>& widths, int threads) {
    const auto d = static_cast<std::size_t>(points.shape(1));
    auto sums = released(threads, [&](const Execution& how) {
      return leave_one_out(view(points), d, view(groups), n_groups, view(weights),
                           window_named(window), rtol, view(queries), view(widths), how);
    });
    return to_array(std::move(sums), {py::len(widths), py::len(queries), n_groups});
  });
}

}  // namespace bayesrule::python
