// A product of tables: looked up for complete rows, and summed over the gaps of the others.
#include "networks/elimination.hpp"

#include <cmath>
#include <numeric>

#include "model/term.hpp"
#include "networks/lone_gaps.hpp"

namespace bayesrule::internal {
namespace {

class EliminationTerm final : public Term {
 public:
  explicit EliminationTerm(const TermSource& source)
      : Term(source, Reads::codes),
        lookups_(source, columns, classes.size()),
        elimination_(read_elimination(source)),
        lone_gaps_(elimination_.factors, lookups_) {}

  void score(const Tile& tile, const Request& request, Panel out) const override {
    Scratch scratch;
    const std::int32_t* gaps = elimination_.count_gaps(tile, scratch);
    lookups_.score(tile, out);
    if (std::reduce(gaps, gaps + tile.n_rows(), 0, std::bit_or()) == 0) return;
    const auto crowded = lone_gaps_.add(tile, out, scratch);
    if (crowded.empty()) return;
    const auto write = [&](Evaluation& done) {
      for (std::size_t i = 0; i < done.lanes.size(); ++i) {
        out[done.lanes[i].copy][done.lanes[i].row] = done.result()[0][i];
      }
    };
    const std::function<void(std::size_t)> give_up = [&](std::size_t row) {
      for (std::size_t k = 0; k < out.count; ++k) out[k][row] = NAN;
    };
    elimination_.run(tile, crowded, write, request.lenient ? give_up : nullptr);
  }

  double work_per_row() const override {
    return lookups_.work_per_row() + elimination_.work_per_row() / 4;
  }

  // Each variable's gaps are summed out several at a time.
  std::size_t least_tile_rows() const override { return 128; }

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
  LoneGaps lone_gaps_;
};

}  // namespace

std::unique_ptr<Term> read_elimination_term(const TermSource& source) {
  return std::make_unique<EliminationTerm>(source);
}

}  // namespace bayesrule::internal
