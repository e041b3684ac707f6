#include "bayesrule/networks.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/posterior.hpp"
#include "networks/elimination.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace bayesrule {
namespace {

using namespace internal;

constexpr std::size_t kTileRows = 64;

std::span<const std::uint32_t> every_row(const Tile& tile) {
  static constexpr auto kRows = [] {
    std::array<std::uint32_t, kTileRows> rows = {};
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }();
  return std::span(kRows).first(tile.n_rows());
}

Elimination elimination_for(const Rows& rows, std::span<const Coding> codings,
                            const Network& network, std::int32_t target, Goal goal) {
  require_size("codings", codings.size(), rows.n_columns);
  require_size("copies of the tables", network.n_copies, 1);
  return {network, codings, target, goal};
}

// From logs to shares. A row that is all minus infinity becomes NaN.
void normalise(Panel logs) {
  const auto& posterior = kernels<PosteriorKernels>();
  Scratch scratch;
  double *top = scratch.take<double>(logs.width), *zeros = scratch.take<double>(logs.count);
  std::fill_n(zeros, logs.count, 0);
  posterior.weigh(logs, 1, zeros, top);
  posterior.softmax(logs, top);
}

}  // namespace

void marginals(const Rows& rows, std::span<const Coding> codings, const Network& network,
               std::int32_t target, std::span<double> out, const Execution& execution) {
  const auto elimination = elimination_for(rows, codings, network, target, Goal::marginal);
  const std::size_t n_states = target < 0 ? 1 : network.levels[target];
  require_size("size of the output", out.size(), rows.n_rows * n_states);
  const double work = elimination.work_per_row();
  for_each_tile(rows, codings, kTileRows, work, execution, [&](const Tile& tile) {
    elimination.run(tile, every_row(tile), [&](Evaluation& done) {
      if (target >= 0) normalise(done.result());
      for (std::size_t i = 0; i < done.lanes.size(); ++i) {
        double* to = &out[(tile.first_row() + done.lanes[i].row) * n_states];
        for (std::size_t state = 0; state < n_states; ++state) to[state] = done.result()[state][i];
      }
    });
  });
}

void most_probable(const Rows& rows, std::span<const Coding> codings, const Network& network,
                   std::span<std::int32_t> out, const Execution& execution) {
  const auto elimination = elimination_for(rows, codings, network, -1, Goal::maximum);
  const std::size_t n = network.levels.size();
  require_size("size of the output", out.size(), rows.n_rows * n);
  std::ranges::fill(out, 0);  // For variables that are in no table.
  const double work = elimination.work_per_row();
  for_each_tile(rows, codings, kTileRows, work, execution, [&](const Tile& tile) {
    elimination.run(tile, every_row(tile), [&](Evaluation& done) {
      done.write_states(out.data() + tile.first_row() * n);
    });
  });
}

ExpectedCounts expected_counts(const Rows& rows, std::span<const Coding> codings,
                               const Network& network, std::span<const double> weights,
                               const Execution& execution) {
  const auto elimination = elimination_for(rows, codings, network, -1, Goal::expectation);
  require(network.n_conditional == network.scope_ends.size(), "every table must be conditional");
  if (!weights.empty()) require_size("weights", weights.size(), rows.n_rows);
  const std::size_t n_cells = elimination.factors.n_cells;
  const Shards shards(rows.n_rows, 4 * kTileRows, n_cells * sizeof(double));
  std::vector<ExpectedCounts> parts(shards.count, {std::vector<double>(n_cells), 0});
  const double work = 4 * elimination.work_per_row() * static_cast<double>(rows.n_rows);
  parallel_for(shards.count, work, execution, [&](std::size_t shard) {
    double log_likelihood = 0;
    const auto add_tile = [&](const Tile& tile) {
      const double* own = weights.empty() ? nullptr : weights.data() + tile.first_row();
      std::uint32_t counted[kTileRows];
      const auto has_weight = [&](std::uint32_t row) { return !own || own[row] > 0; };
      const auto end = std::ranges::copy_if(every_row(tile), counted, has_weight).out;
      elimination.run(tile, {counted, end}, [&](Evaluation& done) {
        for (std::size_t i = 0; i < done.lanes.size(); ++i) {
          log_likelihood += (own ? own[done.lanes[i].row] : 1) * done.result()[0][i];
        }
        done.add_expected_counts(own, parts[shard].counts.data());
      });
    };
    for_each_tile(rows, codings, shards.begin(shard), shards.end(shard), kTileRows, add_tile);
    parts[shard].log_likelihood = log_likelihood;
  });
  ExpectedCounts total = std::move(parts[0]);
  for (const ExpectedCounts& part : std::span(parts).subspan(1)) {
    std::ranges::transform(total.counts, part.counts, total.counts.begin(), std::plus());
    total.log_likelihood += part.log_likelihood;
  }
  return total;
}

}  // namespace bayesrule
