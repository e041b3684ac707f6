#include "counts.hpp"

#include <numeric>

#include "bayesrule/cuts.hpp"
#include "bayesrule/totals.hpp"

namespace bayesrule::python {

void bind_counts(py::module_& module) {
  using Weights = std::optional<Input<double>>;

  module.def("count_families", [](const py::tuple& rows, const py::sequence& codings,
                                  const FamilyArrays& families, const Input<std::int32_t>& labels,
                                  std::size_t n_labels, const Weights& weights, int threads) {
    const RowsView input(rows);
    const CodingsView coded(codings);
    auto tables = zeros({n_labels * view(families).starts(levels_of(*coded)).back()});
    const auto out = writable(tables);
    released(threads, [&](const Execution& how) {
      count_families(*input, *coded, view(families), {view(labels), n_labels}, view(weights), out,
                     how);
    });
    return tables;
  });

  module.def("count_pairs", [](const py::tuple& rows, const py::sequence& codings,
                               const Input<std::int32_t>& labels, std::size_t n_labels,
                               const Weights& weights, int threads) {
    const RowsView input(rows);
    const CodingsView coded(codings);
    const auto levels = levels_of(*coded);
    const auto n_values = std::accumulate(levels.begin(), levels.end(), std::size_t{0});
    auto table = zeros({n_labels, n_values, n_values});
    const auto out = writable(table);
    released(threads, [&](const Execution& how) {
      count_pairs(*input, *coded, {view(labels), n_labels}, view(weights), out, how);
    });
    return table;
  });

  module.def("column_totals", [](const py::tuple& rows, const Input<std::int32_t>& labels,
                                 std::size_t n_labels, const Weights& weights,
                                 std::optional<double> threshold, int threads) {
    const RowsView input(rows);
    auto totals = zeros({n_labels, input->n_columns}), gaps = zeros({n_labels, input->n_columns});
    const auto to_totals = writable(totals), to_gaps = writable(gaps);
    const bool is_valid = released(threads, [&](const Execution& how) {
      return add_totals(*input, {view(labels), n_labels}, view(weights), threshold, to_totals,
                        to_gaps, how);
    });
    return py::make_tuple(totals, gaps, is_valid);
  });

  module.def("mdl_cuts", [](const py::tuple& rows, const Input<std::int32_t>& labels,
                            std::size_t n_labels, const Weights& weights, int threads) {
    const RowsView input(rows);
    auto cuts = released(threads, [&](const Execution& how) {
      return mdl_cuts(*input, {view(labels), n_labels}, view(weights), how);
    });
    std::vector<py::array> arrays;
    for (const auto& own : cuts) arrays.push_back(py::array_t<double>(own.size(), own.data()));
    return arrays;
  });

  module.def("find_bins", [](const py::tuple& rows, const py::sequence& codings, int threads) {
    const RowsView input(rows);
    const CodingsView coded(codings);
    py::array_t<double> out({input->n_rows, input->n_columns});
    released(threads,
             [&, to = writable(out)](const Execution& how) { find_bins(*input, *coded, to, how); });
    return out;
  });

  py::class_<CodedRows>(module, "CodedRows")
      .def("count", [](const CodedRows& coded, const FamilyArrays& families, int threads) {
        auto tables = zeros({view(families).starts(coded.levels()).back()});
        const auto out = writable(tables);
        released(threads,
                 [&](const Execution& how) { coded.add_counts(view(families), out, how); });
        return tables;
      });

  module.def("code_rows", [](const py::tuple& rows, const py::sequence& codings,
                             const Weights& weights, int threads) {
    const RowsView input(rows);
    const CodingsView coded(codings);
    return released(threads, [&](const Execution& how) {
      return CodedRows(*input, *coded, view(weights), how);
    });
  });
}

}  // namespace bayesrule::python
