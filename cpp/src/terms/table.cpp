// Look-ups in tables of log-probabilities.
#include "tables/lookups.hpp"

namespace bayesrule::internal {
namespace {

class TableTerm final : public Term {
 public:
  explicit TableTerm(const TermSource& source)
      : Term(source, Reads::codes), lookups_(source, columns, classes.size()) {}

  void score(const Tile& tile, const Request&, Panel out) const override {
    lookups_.score(tile, out);
  }

  double work_per_row() const override { return lookups_.work_per_row(); }

 private:
  Lookups lookups_;
};

}  // namespace

std::unique_ptr<Term> read_table_term(const TermSource& source) {
  return std::make_unique<TableTerm>(source);
}

}  // namespace bayesrule::internal
