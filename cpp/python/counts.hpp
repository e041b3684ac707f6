// Conversions for the topics that count.
#pragma once

#include "bayesrule/counts.hpp"
#include "convert.hpp"

namespace bayesrule::python {

// The library's view of a sequence of bayesrule.kernels.rows.Coding.
class CodingsView {
 public:
  explicit CodingsView(const py::sequence& codings) {
    for (const py::handle item : codings) {
      const auto [kind, levels, cuts] = item.cast<std::tuple<int, std::int32_t, py::object>>();
      if (kind < Coding::number || kind > Coding::binned) throw py::value_error("unknown coding");
      Coding& coding = codings_.emplace_back(Coding{static_cast<Coding::Kind>(kind), levels});
      if (kind == Coding::binned) coding.cuts = view(cuts_.emplace_back(cuts));
    }
  }

  std::span<const Coding> operator*() const { return codings_; }

 private:
  std::vector<Coding> codings_;
  std::vector<Input<double>> cuts_;
};

// A bayesrule.kernels.counts.Families.
using FamilyArrays = std::pair<Input<std::int32_t>, Input<std::int32_t>>;

inline Families view(const FamilyArrays& families) {
  return {view(families.first), view(families.second)};
}

// NumPy's zeros: large ones get huge pages, and the threads that fill them touch them first.
inline py::array_t<double> zeros(const std::vector<std::size_t>& shape) {
  return py::module_::import("numpy").attr("zeros")(shape);
}

}  // namespace bayesrule::python
