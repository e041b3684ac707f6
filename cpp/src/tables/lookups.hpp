// The sum of one entry from each of several tables of log-probabilities.
#pragma once

#include <span>
#include <vector>

#include "bayesrule/counts.hpp"
#include "model/term.hpp"
#include "tables/class_table.hpp"

namespace bayesrule::internal {

class Lookups {
 public:
  // Reads and checks the fields `members`, `member_ends` and `log_probabilities`.
  Lookups(const TermSource& source, std::span<const std::int32_t> columns, std::size_t n_classes);

  // A family with a missing cell adds nothing.
  void score(const Tile& tile, Panel out) const;
  double work_per_row() const;

  const ClassTable& table() const { return table_; }
  // A family's first entry.
  std::size_t start(std::size_t family) const { return starts_[family]; }

 private:
  // Their members are columns of the schema.
  Families families() const { return {members_, ends_}; }

  std::vector<std::int32_t> members_, ends_;
  std::vector<std::int32_t> levels_;  // of each member
  std::vector<std::size_t> starts_;   // Each table's entries are followed by one of zeros.
  ClassTable table_;
};

}  // namespace bayesrule::internal
