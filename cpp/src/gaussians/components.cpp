#include "gaussians/components.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace bayesrule::internal {

IrregularRows::IrregularRows(const Tile& tile, std::span<const std::int32_t> columns,
                             Scratch& scratch)
    : rows(tile.irregular()),
      x{new_panel(scratch, tile.cells().count, rows.size()), columns.data(), columns.size()} {
  auto* counts = scratch.take<std::uint32_t>(x.panel.width);
  auto* missing = scratch.take<std::uint32_t>(x.panel.width * x.count);
  std::fill_n(counts, x.panel.width, 0);
  for (std::size_t j = 0; j < x.count; ++j) {
    const double* from = tile.cells()[columns[j]];
    double* to = x[j];
    std::fill(to + rows.size(), to + x.panel.width, 0);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      to[i] = from[rows[i]];
      missing[i * x.count + counts[i]] = static_cast<std::uint32_t>(j);
      counts[i] += std::isnan(to[i]);
    }
  }
  gaps = {counts, missing};
}

void IrregularRows::put_back(const double* line, double* tile_line) const {
  for (std::size_t i = 0; i < rows.size(); ++i) tile_line[rows[i]] = line[i];
}

Components::Components(const Gaussians& gaussians, std::size_t count, std::size_t n_columns)
    : view_(gaussians),
      count_(count),
      d_(gaussians.columns.size()),
      whitener_size_(gaussians.diagonal ? d_ : d_ * d_),
      shared_(gaussians.whiteners.size() == whitener_size_),
      in_order_(d_),
      ones_(d_, 1) {
  require(count > 0, "there must be at least one Gaussian");
  require_size("size of the means", view_.means.size(), count * d_);
  if (!shared_)
    require_size("size of the whiteners", view_.whiteners.size(), count * whitener_size_);
  require(std::ranges::all_of(view_.columns, [&](std::size_t j) { return j < n_columns; }),
          "a Gaussian's column is out of range");
  std::iota(in_order_.begin(), in_order_.end(), 0);

  for (std::size_t c = 0; c < (shared_ ? 1 : count); ++c) {
    double& log_det = log_dets_.emplace_back(0);
    for (std::size_t j = 0; j < d_; ++j) {
      const double entry = whitener(c)[view_.diagonal ? j : j * d_ + j];
      require(entry > 0, "the diagonal of the whiteners must be positive");
      log_det += std::log(entry);
      if (view_.diagonal) log_whiteners_.push_back(std::log(entry));
    }
  }
  if (view_.diagonal) return;
  for (std::size_t c = 0; shared_ && c < count; ++c) {
    for (std::size_t i = 0; i < d_; ++i) {
      double& z = whitened_means_.emplace_back(0);
      for (std::size_t j = 0; j <= i; ++j) z += whitener(0)[i * d_ + j] * (mean(c)[j] - mean(0)[j]);
    }
  }
  constexpr std::size_t kCheapColumns = 64;
  if (d_ <= kCheapColumns) precision(0);
}

double Components::work_per_row() const {
  const std::size_t triangles = view_.diagonal ? 0 : log_dets_.size();
  return static_cast<double>(triangles * d_ * d_ / 2 + 3 * count_ * d_);
}

const double* Components::precision(std::size_t c) const {
  std::call_once(precisions_ready_, [&] {
    precisions_.resize(view_.whiteners.size());
    for (std::size_t own = 0; own < log_dets_.size(); ++own) {
      kernels<QuadraticKernels>().precision(whitener(own), d_, precisions_.data() + offset(own));
    }
  });
  return precisions_.data() + offset(c);
}

void Components::distances(Selection x, Panel q) const {
  const auto& kernel = kernels<QuadraticKernels>();
  if (view_.diagonal || !shared_ || count_ == 1) {
    const auto measure = view_.diagonal ? kernel.diagonal : kernel.triangular;
    for (std::size_t c = 0; c < count_; ++c) measure(x, mean(c), whitener(c), q[c]);
    return;
  }
  Scratch scratch;
  const Selection z = {new_panel(scratch, d_, q.width), in_order_.data(), d_};
  kernel.whiten(x, mean(0), whitener(0), z.panel);
  for (std::size_t c = 0; c < count_; ++c) {
    kernel.diagonal(z, whitened_means_.data() + c * d_, ones_.data(), q[c]);
  }
}

void Components::marginal_distances(const IrregularRows& rows, std::size_t c, double* q,
                                    double* lost) const {
  const auto& kernel = kernels<QuadraticKernels>();
  if (view_.diagonal) {
    const double* logs = log_whiteners_.data() + offset(c);
    return kernel.diagonal_with_gaps(rows.x, mean(c), whitener(c), logs, q, lost);
  }
  // The distance of the filled row is the marginal one. Measuring it afresh avoids the
  // cancellation in the Schur complement.
  Scratch scratch;
  kernel.triangular(filled(rows, c, lost, {}, scratch), mean(c), whitener(c), q);
}

Selection Components::filled(const IrregularRows& rows, std::size_t c, double* lost,
                             const GapSums& sums, Scratch& scratch) const {
  const Selection out = {new_panel(scratch, d_, rows.rows.size()), in_order_.data(), d_};
  kernels<QuadraticKernels>().fill(rows.x, rows.gaps, mean(c), precision(c), out, lost, sums);
  return out;
}

void Components::fill(const IrregularRows& rows, std::size_t c, const double* weights, Panel cells,
                      double* scatter) const {
  Scratch scratch;
  const std::size_t n = rows.rows.size();
  double *lost = scratch.take<double>(padded(n)), *own_weights = scratch.take<double>(padded(n));
  for (std::size_t i = 0; i < padded(n); ++i) own_weights[i] = i < n ? weights[rows.rows[i]] : 0;
  const Selection whole = filled(rows, c, lost, {own_weights, scatter}, scratch);
  for (std::size_t j = 0; j < d_; ++j) rows.put_back(whole[j], cells[view_.columns[j]]);
}

}  // namespace bayesrule::internal
