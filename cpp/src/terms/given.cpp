// Log-likelihoods that were computed elsewhere: a column holds each class's, NaN for impossible.
#include <algorithm>

#include "model/term.hpp"

namespace bayesrule::internal {
namespace {

class GivenTerm final : public Term {
 public:
  explicit GivenTerm(const TermSource& source) : Term(source, Reads::numbers) {
    source.fields.require(columns.size() == classes.size(), "columns",
                          "must list one column for each class");
  }

  void score(const Tile& tile, const Request&, Panel out) const override {
    const Selection x = select(tile.cells());
    for (std::size_t k = 0; k < out.count; ++k) std::copy_n(x[k], out.width, out[k]);
  }

  double work_per_row() const override { return static_cast<double>(classes.size()); }
};

}  // namespace

std::unique_ptr<Term> read_given_term(const TermSource& source) {
  return std::make_unique<GivenTerm>(source);
}

}  // namespace bayesrule::internal
