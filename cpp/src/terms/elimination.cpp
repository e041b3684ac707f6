// A product of tables: looked up for complete rows, and summed over the gaps of the others.
#include "networks/elimination.hpp"

#include <algorithm>
#include <cmath>

#include "model/term.hpp"
#include "tables/lookups.hpp"

namespace bayesrule::internal {
namespace {

class EliminationTerm final : public Term {
 public:
  explicit EliminationTerm(const TermSource& source)
      : Term(source, Reads::codes),
        lookups_(source, columns, classes.size()),
        elimination_(read_elimination(source)) {}

  void score(const Tile& tile, const Request& request, Panel out) const override {
    Scratch scratch;
    const std::int32_t* gaps = elimination_.count_gaps(tile, scratch);
    auto* incomplete = scratch.take<std::uint32_t>(tile.n_rows());
    std::size_t count = 0;
    if (std::count(gaps, gaps + tile.n_rows(), 0) < static_cast<std::ptrdiff_t>(tile.n_rows())) {
      for (std::uint32_t row = 0; row < tile.n_rows(); ++row) {
        incomplete[count] = row;
        count += gaps[row] > 0;
      }
    }
    if (count < out.width) lookups_.score(tile, out);
    if (count == 0) return;
    const auto write = [&](Evaluation& done) {
      for (std::size_t i = 0; i < done.lanes.size(); ++i) {
        out[done.lanes[i].copy][done.lanes[i].row] = done.result()[0][i];
      }
    };
    const std::function<void(std::size_t)> give_up = [&](std::size_t row) {
      for (std::size_t k = 0; k < out.count; ++k) out[k][row] = NAN;
    };
    elimination_.run(tile, {incomplete, count}, write, request.lenient ? give_up : nullptr);
  }

  double work_per_row() const override {
    return lookups_.work_per_row() + elimination_.work_per_row() / 4;
  }

 private:
  Elimination read_elimination(const TermSource& source) const {
    const Fields& fields = source.fields;
    const std::size_t d = columns.size();
    std::vector<std::int32_t> levels;
    for (const std::int32_t j : columns) levels.push_back(source.schema.codings[j].levels);
    const auto scopes = fields.indices("members", {Fields::kAny}, d);
    const auto ends = fields.indices("member_ends", {Fields::kAny}, scopes.size() + 1);
    const std::size_t n_conditional = fields.indices("n_conditional", {}, ends.size() + 1)[0];
    const auto logs = fields.reals("log_probabilities", {Fields::kAny}, Range::logarithm);
    const auto order = fields.indices("order", {d}, d);
    return {{levels, columns, scopes, ends, n_conditional, logs, classes.size(), order},
            source.schema.codings,
            Circuit::kNone,
            Goal::marginal};
  }

  Lookups lookups_;
  Elimination elimination_;
};

}  // namespace

std::unique_ptr<Term> read_elimination_term(const TermSource& source) {
  return std::make_unique<EliminationTerm>(source);
}

}  // namespace bayesrule::internal
