// The stored cells of a few sparse rows: converted and checked.
#pragma once

#include <optional>
#include <vector>

#include "bayesrule/rows.hpp"
#include "kernels/transfer.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule::internal {

class StoredCells {
 public:
  StoredCells(const Sparse& source, std::size_t n_columns);

  // Lists the rows with a cell that is NaN, infinite or too large to square, and counts them.
  // Throws Error where an index is out of range.
  std::size_t load(RowSet rows, std::uint32_t* irregular);

  // Row r has the cells from starts()[r] to starts()[r + 1].
  const std::size_t* starts() const { return starts_.data(); }
  const std::int32_t* columns() const { return columns_.data(); }
  const double* values() const { return values_.data(); }
  std::size_t size() const { return starts_.back(); }

  // The values, or whether they exceed the threshold if there is one; 0 where they are NaN.
  const double* features(std::optional<double> threshold, Scratch& scratch) const;

  bool is_known(std::size_t row, std::size_t column) const;
  std::optional<std::size_t> first_beyond(std::size_t row, double limit) const;

 private:
  template <class Index>
  void load_as(RowSet rows);

  const Sparse& source_;
  std::size_t n_columns_;
  std::vector<std::size_t> starts_;
  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
};

}  // namespace bayesrule::internal
