#include "model/scorer.hpp"

#include "convert.hpp"
#include "neighbours/neighbour_search.hpp"

namespace bayesrule::python {
namespace {

using internal::Output;
using internal::Scorer;

using NamedArrays = std::map<std::string, py::array>;

Arrays view_arrays(const NamedArrays& fields) {
  Arrays arrays;
  for (const auto& [name, array] : fields) arrays[name] = view_array(array, name);
  return arrays;
}

std::unique_ptr<Scorer> make_scorer(const NamedArrays& fields, int threads) {
  const Arrays arrays = view_arrays(fields);
  return released(threads, [&](const Execution& how) {
    return std::make_unique<Scorer>(internal::Fields(arrays), how);
  });
}

py::tuple run(const Scorer& scorer, const py::tuple& rows, int stage, int threads) {
  const RowsView input(rows);
  const auto output = static_cast<Output>(stage);
  py::array_t<double> values({input->n_rows, scorer.width(output)});
  std::optional<py::array_t<std::int64_t>> choices;
  if (output >= Output::predict) choices.emplace(static_cast<py::ssize_t>(input->n_rows));
  const auto to_values = writable(values);
  const auto to_choices = choices ? writable(*choices) : std::span<std::int64_t>();
  released(threads,
           [&](const Execution& how) { scorer.run(*input, output, to_values, to_choices, how); });
  return py::make_tuple(values, choices);
}

}  // namespace

void bind_scorer(py::module_& module) {
  py::class_<Scorer>(module, "Scorer")
      .def(py::init(&make_scorer), py::arg("arrays"), py::arg("threads") = 0)
      .def("run", run)
      .def("deciding",
           [](const Scorer& scorer, const NamedArrays& fields) {
             return Scorer(scorer.likelihood, internal::Fields(view_arrays(fields)));
           })
      .def("search", [](const Scorer& scorer) {
        return NeighbourIndex(internal::search_of(*scorer.likelihood->terms.at(0)));
      });
}

}  // namespace bayesrule::python
