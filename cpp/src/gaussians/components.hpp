// A set of Gaussians, ready to measure tiles: shared by the quadratic term and the E-step.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "bayesrule/gaussians.hpp"
#include "kernels/quadratic.hpp"
#include "rows/tile.hpp"

namespace bayesrule::internal {

// A copy of a tile's irregular rows, side by side, with their gaps in some columns listed.
struct IrregularRows {
  IrregularRows(const Tile& tile, std::span<const std::int32_t> columns, Scratch& scratch);

  // Copies a line of these rows to their places in a line of the whole tile.
  void put_back(const double* line, double* tile_line) const;

  std::span<const std::uint32_t> rows;
  Selection x;
  Gaps gaps;
};

// Borrows the arrays of `gaussians`, which must outlive it.
class Components {
 public:
  // Throws Error unless the sizes agree and the columns are below n_columns.
  Components(const Gaussians& gaussians, std::size_t count, std::size_t n_columns);

  std::size_t count() const { return count_; }
  std::span<const std::int32_t> columns() const { return view_.columns; }
  bool is_diagonal() const { return view_.diagonal; }
  bool is_shared() const { return shared_; }
  const double* mean(std::size_t c) const { return view_.means.data() + c * d_; }
  const double* whitener(std::size_t c) const { return view_.whiteners.data() + offset(c); }
  double log_det_whitener(std::size_t c) const { return log_dets_[shared_ ? 0 : c]; }
  double work_per_row() const;
  std::size_t least_tile_rows() const { return d_ >= 128 && !view_.diagonal ? 128 : 32; }

  // Squared distances of complete rows from every component.
  void distances(Selection x, Panel q) const;

  // Squared distances over the known cells, and how much of log_det_whitener the gaps take away.
  void marginal_distances(const IrregularRows& rows, std::size_t c, double* q, double* lost) const;

  // With full whiteners: the rows with each gap at its expectation under component c.
  Selection filled(const IrregularRows& rows, std::size_t c, double* lost, const GapSums& sums,
                   Scratch& scratch) const;

  // The E-step for gaps, with full whiteners: writes their expectations under component c into
  // `cells`, the whole tile's, and adds their covariance times its rows' weights to `scatter`.
  void fill(const IrregularRows& rows, std::size_t c, const double* weights, Panel cells,
            double* scatter) const;

 private:
  std::size_t offset(std::size_t c) const { return shared_ ? 0 : c * whitener_size_; }
  const double* precision(std::size_t c) const;

  Gaussians view_;
  std::size_t count_, d_, whitener_size_;
  bool shared_;
  std::vector<double> log_dets_;
  std::vector<double> log_whiteners_;   // diagonal only
  std::vector<std::int32_t> in_order_;  // 0 to d - 1
  std::vector<double> whitened_means_;  // shared and full only: whitener (mean - first mean)
  std::vector<double> ones_;
  mutable std::vector<double> precisions_;  // full only; large ones wait for the first gap
  mutable std::once_flag precisions_ready_;
};

}  // namespace bayesrule::internal
