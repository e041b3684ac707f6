#include "networks/lone_gaps.hpp"

#include <algorithm>

#include "kernels/posterior.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {

LoneGaps::LoneGaps(const Factors& factors, const Lookups& lookups)
    : factors_(factors), lookups_(lookups), uses_(factors.n_variables()) {
  for (std::size_t t = 0; t < factors.tables.size(); ++t) {
    const Factors::Table& table = factors.tables[t];
    for (std::size_t axis = 0; axis < table.scope.size(); ++axis) {
      uses_[table.scope[axis]].push_back({t, static_cast<std::size_t>(table.strides[axis])});
    }
  }
  for (std::size_t t = 0; t < factors.n_conditional; ++t) {
    auto& of_child = uses_[factors.tables[t].scope.back()];
    if (of_child.size() == 1) of_child.clear();
  }
}

std::span<const std::uint32_t> LoneGaps::add(const Tile& tile, Panel out, Scratch& scratch) const {
  const std::size_t n = tile.n_rows();
  auto* __restrict crowded = scratch.take<std::int32_t>(n);
  auto* __restrict seen = scratch.take<std::int32_t>(n);
  std::fill_n(crowded, n, 0);
  for (const Factors::Table& table : factors_.tables) {
    std::fill_n(seen, n, 0);
    for (const std::size_t v : table.scope) {
      const std::int32_t *codes = tile.codes(factors_.columns[v]), missing = factors_.levels[v];
      for (std::size_t row = 0; row < n; ++row) {
        const std::int32_t is_gap = codes[row] == missing;
        crowded[row] |= seen[row] & is_gap;
        seen[row] |= is_gap;
      }
    }
  }

  auto* rows = scratch.take<std::uint32_t>(n);
  const auto rows_where = [&](auto holds) {
    std::size_t count = 0;
    for (std::uint32_t row = 0; row < n; ++row) {
      rows[count] = row;
      count += holds(row);
    }
    return std::span<const std::uint32_t>(rows, count);
  };
  for (std::size_t v = 0; v < uses_.size(); ++v) {
    if (uses_[v].empty()) continue;
    const std::int32_t *codes = tile.codes(factors_.columns[v]), missing = factors_.levels[v];
    const auto lone =
        rows_where([&](std::size_t row) { return (codes[row] == missing) > crowded[row]; });
    for (std::size_t first = 0; first < lone.size(); first += kPadding) {
      sum_out(tile, v, lone.subspan(first, std::min(kPadding, lone.size() - first)), out);
    }
  }
  return rows_where([&](std::size_t row) { return crowded[row]; });
}

// For up to kPadding rows.
void LoneGaps::sum_out(const Tile& tile, std::size_t variable, std::span<const std::uint32_t> rows,
                       Panel out) const {
  const auto& uses = uses_[variable];
  const ClassTable& entries = lookups_.table();
  Scratch scratch;
  auto* cells = scratch.take<std::int32_t>(uses.size() * kPadding);
  const auto** lines = scratch.take<const std::int32_t*>(uses.size());
  auto* starts = scratch.take<std::size_t>(uses.size());
  std::fill_n(cells, uses.size() * kPadding, 0);
  for (std::size_t u = 0; u < uses.size(); ++u, cells += kPadding) {
    const Factors::Table& table = factors_.tables[uses[u].table];
    lines[u] = cells;
    starts[u] = lookups_.start(uses[u].table);
    for (std::size_t axis = 0; axis < table.scope.size(); ++axis) {
      const std::size_t other = table.scope[axis];
      if (other == variable) continue;
      const std::int32_t* codes = tile.codes(factors_.columns[other]);
      for (std::size_t i = 0; i < rows.size(); ++i)
        cells[i] += codes[rows[i]] * table.strides[axis];
    }
  }

  // A line for each state, of rows by classes.
  const std::size_t levels = factors_.levels[variable], pitch = kPadding * entries.pitch();
  const Panel states = {scratch.take<double>(levels * pitch), levels,
                        padded(rows.size() * entries.pitch()), pitch};
  for (std::size_t state = 0; state < levels; ++state) {
    for (std::size_t g = 0; g < entries.n_groups(); ++g) {
      kernels<LookupKernels>().sum(entries.group(g), starts, lines, uses.size(), kPadding,
                                   entries.results(states[state], g));
    }
    for (std::size_t u = 0; u < uses.size(); ++u) starts[u] += uses[u].stride;
  }
  double *zeros = scratch.take<double>(levels), *sums = scratch.take<double>(pitch);
  std::fill_n(zeros, levels, 0);
  kernels<PosteriorKernels>().log_sum_exp(states, zeros, sums);
  for (std::size_t k = 0; k < out.count; ++k) {
    for (std::size_t i = 0; i < rows.size(); ++i) out[k][rows[i]] += sums[i * entries.pitch() + k];
  }
}

}  // namespace bayesrule::internal
