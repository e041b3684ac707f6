// A tile is scored, shared out and added to the moments while it is in cache. Most components have
// a share in few of its rows; those rows are queued, so the moments cost little more than one
// Gaussian's.
#include "bayesrule/mixtures.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "gaussians/densities.hpp"
#include "gaussians/queues.hpp"
#include "kernels/posterior.hpp"
#include "kernels/responsibilities.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace bayesrule {
namespace {

using namespace internal;

struct Step {
  const Rows& rows;
  std::span<const std::size_t> subset;
  std::span<const double> weights;
  const Components& components;
  const Densities& densities;
  std::span<const double> log_weights;
  Assignment assignment;
};

// The share of a tile's rows above which adding the whole tile is cheaper than queueing them.
double dense_share(const Components& components) {
  const auto d = static_cast<double>(components.columns().size());
  const double adding = d * (components.is_diagonal() ? 0.3 : 0.4 + d / 28), queueing = 5 + d;
  return adding / (adding + queueing);
}

// A shard ends by flushing and merging every component, so it should be long; but even a few
// thousand rows are worth several. Unlike moments by label, the work cannot be split by group
// instead, so the partial results may take more memory than usual.
Shards shards_for(std::size_t n_rows, std::size_t n_components, std::size_t bytes) {
  const std::size_t ample = 256 * std::clamp<std::size_t>(n_components, 2, 16);
  return Shards(n_rows, std::clamp<std::size_t>(n_rows / 4, 512, ample), bytes / 8);
}

// One shard's way through the step.
class Pass {
 public:
  Pass(const Step& step, std::size_t capacity, Accumulator& moments)
      : step_(step),
        moments_(moments),
        masses_(step.components.count()),
        dense_share_(dense_share(step.components)),
        tile_(step.rows, {}, capacity, scratch_),
        queues_(step.rows, 0, step.components.count(), capacity,
                step.components.is_diagonal() ? nullptr : &step.components, moments, scratch_),
        shares_(new_panel(scratch_, step.components.count(), capacity)),
        weights_(scratch_.take<double>(shares_.width)),
        top_(scratch_.take<double>(shares_.width)),
        places_(scratch_.take<std::uint32_t>(shares_.width)) {}

  // Adds `n` rows of the step from the `first` on, and returns their log-likelihood.
  double add(std::size_t first, std::size_t n) {
    load(first, n);
    step_.densities.score(tile_, shares_);
    kernels<PosteriorKernels>().weigh(shares_, 1, step_.log_weights.data(), top_);
    const auto share_out = step_.assignment == Assignment::soft ? kernel_.soft : kernel_.hard;
    const double log_likelihood = share_out(shares_, top_, weights_);
    for (std::size_t c = 0; c < shares_.count; ++c) accumulate(c, first);
    return log_likelihood;
  }

  // Completes the moments, and returns the components' masses.
  std::vector<double> finish() {
    queues_.finish();
    return std::move(masses_);
  }

 private:
  std::size_t row_at(std::size_t place) const {
    return step_.subset.empty() ? place : step_.subset[place];
  }

  void load(std::size_t first, std::size_t n) {
    tile_.load(step_.subset.empty() ? RowSet{first, n} : RowSet{0, n, &step_.subset[first]});
    shares_.width = padded(n);
    std::fill(weights_ + n, weights_ + shares_.width, 0);
    if (step_.weights.empty()) return void(std::fill_n(weights_, n, 1));
    for (std::size_t i = 0; i < n; ++i) weights_[i] = step_.weights[row_at(first + i)];
  }

  void accumulate(std::size_t c, std::size_t first) {
    const double* shares = shares_[c];
    const Tally tally = kernel_.tally(shares, shares_.width);
    masses_[c] += tally.sum;
    // Irregular rows always queue: their gaps are filled there, and those of no weight drop out.
    if (tile_.irregular().empty() &&
        static_cast<double>(tally.n_positive) > dense_share_ * static_cast<double>(shares_.width)) {
      return moments_.add(c, tile_.cells(), shares);
    }
    for (const std::size_t i :
         std::span(places_, kernel_.find_positive(shares, shares_.width, places_))) {
      queues_.push(c, row_at(first + i), shares[i]);
    }
  }

  const ResponsibilityKernels& kernel_ = kernels<ResponsibilityKernels>();
  const Step& step_;
  Accumulator& moments_;
  std::vector<double> masses_;
  double dense_share_;
  Scratch scratch_;
  Tile tile_;
  Queues queues_;
  Panel shares_;
  double *weights_, *top_;
  std::uint32_t* places_;
};

}  // namespace

Expectation expect(const Rows& rows, std::span<const std::size_t> subset,
                   std::span<const double> weights, const Gaussians& gaussians,
                   std::span<const double> log_weights, Scatter scatter, Assignment assignment,
                   const Execution& execution) {
  const std::size_t d = rows.n_columns, k = log_weights.size();
  const std::size_t n = subset.empty() ? rows.n_rows : subset.size();
  require_size("columns of the mixture", gaussians.columns.size(), d);
  if (!weights.empty()) require_size("weights", weights.size(), rows.n_rows);
  require(std::ranges::is_sorted(subset) && (subset.empty() || subset.back() < rows.n_rows),
          "the subset must list rows in ascending order");
  require(std::ranges::adjacent_find(gaussians.columns, std::greater_equal()) ==
              gaussians.columns.end(),
          "the columns of the mixture must ascend");
  require(gaussians.diagonal == (scatter == Scatter::diagonal),
          "the whiteners and the scatter must both be diagonal, or neither");
  const Components components(gaussians, k, d);
  const Densities densities(components, {}, {});
  const Step step = {rows, subset, weights, components, densities, log_weights, assignment};

  // Each entry of a scatter matrix costs a sum across lanes, which longer tiles make up for.
  const std::size_t tile_rows = tile_rows_for(d + k, gaussians.diagonal ? 64 : d < 32 ? 128 : 256);
  const Shards shards = shards_for(n, k, Accumulator::bytes(k, d, scatter));
  std::vector<Accumulator> partial(shards.count, Accumulator(k, d, scatter));
  std::vector<std::vector<double>> masses(shards.count);
  std::vector<double> log_likelihoods(shards.count);
  const double work = 2 * components.work_per_row() + 30 * static_cast<double>(k);
  parallel_for(shards.count, work * static_cast<double>(n), execution, [&](std::size_t shard) {
    const std::size_t begin = shards.begin(shard), end = shards.end(shard);
    Pass pass(step, std::min(tile_rows, end - begin), partial[shard]);
    double log_likelihood = 0;
    for (std::size_t first = begin; first < end; first += tile_rows) {
      check_cancelled();
      log_likelihood += pass.add(first, std::min(tile_rows, end - first));
    }
    masses[shard] = pass.finish();
    log_likelihoods[shard] = log_likelihood;
  });
  for (std::size_t shard = 1; shard < shards.count; ++shard) {
    for (std::size_t c = 0; c < k; ++c) masses[0][c] += masses[shard][c];
  }
  return {std::move(masses[0]), Accumulator::total(std::move(partial)),
          std::accumulate(log_likelihoods.begin(), log_likelihoods.end(), 0.0)};
}

}  // namespace bayesrule
