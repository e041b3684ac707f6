// Moves rows between the caller's arrays and panels.
#pragma once

#include "bayesrule/rows.hpp"
#include "kernels/panel.hpp"

namespace bayesrule::internal {

// Which rows to read: `count` from `first` on, or those in `indices` (ascending) if it is not null.
struct RowSet {
  std::size_t first;
  std::size_t count;
  const std::size_t* indices = nullptr;
};

struct TransferKernels {
  // Reads out.count columns of a matrix of n_rows, converting to double and padding with zeros.
  // Returns true only if `find_irregular` would find no row, whatever other columns they have.
  bool (*read)(Column first, std::ptrdiff_t column_stride, std::size_t n_rows, RowSet rows,
               Panel out);

  // Lists the rows with a cell that is NaN, infinite or too large to square, and counts them.
  std::size_t (*find_irregular)(Panel cells, std::uint32_t* rows);

  // code = x - first where that is an integer in [0, size); otherwise size.
  void (*encode)(const double* x, std::size_t width, double first, std::int32_t size,
                 std::int32_t* codes);

  // code = the number of ascending cuts below x, or n_cuts + 1 for NaN.
  void (*bin)(const double* x, std::size_t width, const double* cuts, std::size_t n_cuts,
              std::int32_t* codes);

  // Writes the first n_rows as a C-order matrix with in.count columns.
  void (*write)(Panel in, std::size_t n_rows, double* out);

  static const TransferKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
