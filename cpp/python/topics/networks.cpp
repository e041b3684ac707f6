#include "bayesrule/networks.hpp"

#include "counts.hpp"

namespace bayesrule::python {
namespace {

// A bayesrule.kernels.elimination.Network.
using NetworkArrays = std::tuple<Input<std::int32_t>, Input<std::int32_t>, FamilyArrays,
                                 std::size_t, Input<double>, std::size_t, Input<std::int32_t>>;

Network network_of(const NetworkArrays& arrays) {
  const auto& [levels, columns, scopes, n_conditional, logs, n_copies, order] = arrays;
  return {view(levels),  view(columns), view(scopes.first), view(scopes.second),
          n_conditional, view(logs),    n_copies,           view(order)};
}

}  // namespace

void bind_networks(py::module_& module) {
  module.def("marginals", [](const py::tuple& rows, const py::sequence& codings,
                             const NetworkArrays& arrays, std::int32_t target, int threads) {
    const RowsView input(rows);
    const CodingsView coded(codings);
    const Network network = network_of(arrays);
    const bool has_target = static_cast<std::size_t>(target) < network.levels.size();
    const std::size_t n_states = has_target ? network.levels[target] : 1;
    py::array_t<double> out({input->n_rows, n_states});
    released(threads, [&, to = writable(out)](const Execution& how) {
      marginals(*input, *coded, network, target, to, how);
    });
    return out;
  });

  module.def("most_probable", [](const py::tuple& rows, const py::sequence& codings,
                                 const NetworkArrays& arrays, int threads) {
    const RowsView input(rows);
    const CodingsView coded(codings);
    const Network network = network_of(arrays);
    py::array_t<std::int32_t> out({input->n_rows, network.levels.size()});
    released(threads, [&, to = writable(out)](const Execution& how) {
      most_probable(*input, *coded, network, to, how);
    });
    return out;
  });

  module.def("expected_counts", [](const py::tuple& rows, const py::sequence& codings,
                                   const NetworkArrays& arrays,
                                   const std::optional<Input<double>>& weights, int threads) {
    const RowsView input(rows);
    const CodingsView coded(codings);
    const Network network = network_of(arrays);
    ExpectedCounts result = released(threads, [&](const Execution& how) {
      return expected_counts(*input, *coded, network, view(weights), how);
    });
    return py::make_tuple(to_array(std::move(result.counts), {network.log_tables.size()}),
                          result.log_likelihood);
  });

  module.def("score_families", [](const CodedRows& coded, const FamilyArrays& families,
                                  const Input<double>& pseudo_counts, int threads) {
    py::array_t<double> out({view(families).size(), std::size_t{2}});
    released(threads, [&, to = writable(out)](const Execution& how) {
      score_families(coded, view(families), view(pseudo_counts), to, how);
    });
    return out;
  });
}

}  // namespace bayesrule::python
