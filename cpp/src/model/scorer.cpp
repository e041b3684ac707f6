#include "model/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>
#include <utility>

#include "kernels/linear.hpp"
#include "kernels/posterior.hpp"
#include "rows/limits.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace bayesrule::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// The earliest row that failed, whichever thread met it.
class FirstFailure {
 public:
  void report(std::size_t row, std::optional<std::size_t> column) {
    const std::lock_guard lock(mutex_);
    if (!first_ || row < first_->first) first_ = {row, column};
  }

  void rethrow() const {
    if (first_) throw RowError(first_->first, first_->second);
  }

 private:
  std::mutex mutex_;
  std::optional<std::pair<std::size_t, std::optional<std::size_t>>> first_;
};

}  // namespace

Scorer::Scorer(const Fields& fields, const Execution& execution)
    : Scorer(std::make_shared<Likelihood>(fields, execution), fields) {}

Scorer::Scorer(std::shared_ptr<const Likelihood> shared, const Fields& fields)
    : likelihood(std::move(shared)),
      log_priors(fields.reals("log_priors", {likelihood->classes.size()}, Range::logarithm)),
      temperature(fields.real("temperature", Range::positive)),
      policy(fields.under("policy"), log_priors.size()),
      each_class_(log_priors.size()) {
  std::iota(each_class_.begin(), each_class_.end(), 0);
}

std::size_t Scorer::width(Output output) const {
  if (output == Output::predict) return 0;
  if (output == Output::evidence || output == Output::decide) return 1;
  if (output == Output::risk) return policy.actions.size() - 1;
  return log_priors.size() + (output >= Output::assess ? 2 : 0);
}

// One tile's way through the pass.
class Scorer::Pass {
 public:
  Pass(const Scorer& model, const Tile& tile, Output output, FirstFailure& failure)
      : model_(model),
        policy_(model.policy),
        tile_(tile),
        output_(output),
        failure_(failure),
        scores_(panel(model.log_priors.size())),
        top_(line()) {}

  void run(const Execution& execution, double* values, std::int64_t* choices) {
    // Fetched while the terms are scored, the output's memory is ready when it is written.
    const std::size_t fetched = std::min<std::size_t>(tile_.n_rows() * model_.width(output_), 1024);
    for (std::size_t i = 0; i < fetched; i += 8) __builtin_prefetch(values + i, 1, 2);

    const bool decides = output_ >= Output::decide, novelty = decides && policy_.min_log_density;
    model_.likelihood->score(tile_, {output_ > Output::joint && !novelty, execution, decides},
                             scores_);
    if (output_ == Output::evidence) {
      check_rows();
      std::copy_n(evidence(), tile_.n_rows(), values);
      return;
    }
    const double* density = novelty ? evidence() : nullptr;
    const double* tested = output_ >= Output::predict ? ratio_test() : nullptr;
    weigh();
    if (output_ == Output::decide) return decide(density, tested, values, choices);
    if (decides) return assess(density, tested, values, choices);
    check_rows();
    if (output_ == Output::predict)
      return void(std::copy_n(predict(tested), tile_.n_rows(), choices));
    if (output_ == Output::log_proba) posterior_.log_softmax(scores_, top_);
    if (output_ == Output::proba) posterior_.softmax(scores_, top_);
    const Panel result = output_ == Output::risk ? risks() : scores_;
    kernels<TransferKernels>().write(result, tile_.n_rows(), values);
  }

 private:
  Panel panel(std::size_t count) { return new_panel(scratch_, count, tile_.n_rows()); }
  double* line() { return panel(1).data; }

  const double* evidence() {
    double* out = line();
    posterior_.log_sum_exp(scores_, model_.log_priors.data(), out);
    return out;
  }

  // The classes that the policy's likelihood-ratio test picks, or null if it has none.
  const double* ratio_test() {
    if (!policy_.ratio_threshold) return nullptr;
    double* out = line();
    for (std::size_t row = 0; row < tile_.n_rows(); ++row) {
      const double first = std::fmax(scores_[0][row], -kInfinity);
      out[row] = scores_[1][row] - first > *policy_.ratio_threshold;
    }
    return out;
  }

  void weigh() {
    const double* offsets = model_.log_priors.data();
    if (output_ == Output::log_likelihood) {
      double* zeros = scratch_.take<double>(scores_.count);
      std::fill_n(zeros, scores_.count, 0);
      offsets = zeros;
    }
    posterior_.weigh(scores_, output_ > Output::joint ? 1 / model_.temperature : 1, offsets, top_);
  }

  void check_rows() {
    std::size_t failed = tile_.n_rows();
    for (const std::size_t row : tile_.irregular()) {
      if (row < failed && tile_.first_beyond(row, kInfinity)) failed = row;
    }
    if (output_ >= Output::joint) {
      const auto is_impossible = [](double top) { return !std::isfinite(top); };
      failed = std::find_if(top_, top_ + failed, is_impossible) - top_;
    }
    if (failed == tile_.n_rows()) return;
    failure_.report(tile_.first_row() + failed, tile_.first_beyond(failed, kTooLargeToSquare));
  }

  // The first call turns the scores into posteriors.
  Panel risks() {
    if (risks_.data) return risks_;
    posterior_.softmax(scores_, top_);
    const Panel risks = risks_ = panel(model_.width(Output::risk));
    Panel costed = risks;
    if (policy_.reject_cost) std::fill_n(risks[--costed.count], risks.width, *policy_.reject_cost);
    if (policy_.costs.empty()) {
      for (std::size_t k = 0; k < costed.count; ++k) {
        for (std::size_t row = 0; row < risks.width; ++row) risks[k][row] = 1 - scores_[k][row];
      }
    } else {
      const Selection posteriors = {scores_, model_.each_class_.data(), scores_.count};
      kernels<LinearKernels>().affine(posteriors, nullptr, policy_.costs.data(), nullptr, costed,
                                      nullptr);
    }
    return risks;
  }

  const double* predict(const double* tested) {
    if (tested) return tested;
    double* chosen = line();
    if (policy_.costs.empty()) {
      posterior_.first_top(scores_, top_, chosen);
    } else {
      Panel of_classes = risks();
      of_classes.count = scores_.count;
      posterior_.least(of_classes, chosen, line());
    }
    return chosen;
  }

  void decide(const double* density, const double* tested, double* risk, std::int64_t* actions) {
    const Panel all = risks();
    double *chosen = line(), *least = line();
    posterior_.least(all, chosen, least);
    const auto give_up = [&](std::size_t row) {
      actions[row] = static_cast<std::int64_t>(all.count);
      risk[row] = kNaN;
    };
    for (std::size_t row = 0; row < tile_.n_rows(); ++row) {
      actions[row] = static_cast<std::int64_t>(tested ? tested[row] : chosen[row]);
      risk[row] = tested ? all[actions[row]][row] : least[row];
      if (!std::isfinite(top_[row]) || (density && density[row] < *policy_.min_log_density) ||
          !model_.likelihood->knows_a_cell(tile_, row)) {
        give_up(row);
      }
    }
    for (const std::size_t row : tile_.irregular()) {
      if (tile_.first_beyond(row, kInfinity)) give_up(row);
    }
  }

  void assess(const double* density, const double* tested, double* values, std::int64_t* actions) {
    const Panel all = panel(model_.width(output_));
    const Panel posteriors = {all.data, scores_.count, all.width, all.pitch};
    std::copy_n(scores_.data, scores_.count * scores_.pitch, all.data);
    (output_ == Output::assess ? posterior_.softmax : posterior_.log_softmax)(posteriors, top_);
    std::copy_n(predict(tested), tile_.n_rows(), all[all.count - 1]);
    decide(density, tested, all[scores_.count], actions);

    const auto erase = [&](std::size_t row) {
      for (std::size_t k = 0; k < all.count; ++k) all[k][row] = kNaN;
    };
    for (std::size_t row = 0; row < tile_.n_rows(); ++row) {
      if (!std::isfinite(top_[row])) erase(row);
    }
    for (const std::size_t row : tile_.irregular()) {
      if (tile_.first_beyond(row, kInfinity)) erase(row);
    }
    kernels<TransferKernels>().write(all, tile_.n_rows(), values);
  }

  const PosteriorKernels& posterior_ = kernels<PosteriorKernels>();
  const Scorer& model_;
  const Policy& policy_;
  const Tile& tile_;
  const Output output_;
  FirstFailure& failure_;
  Scratch scratch_;
  const Panel scores_;
  double* const top_;
  Panel risks_ = {};
};

void Scorer::run(const Rows& rows, Output output, std::span<double> values,
                 std::span<std::int64_t> choices, const Execution& execution) const {
  const bool chooses = output >= Output::predict;
  require_size("columns", rows.n_columns, likelihood->schema.n_columns);
  require_size("size of the output", values.size(), rows.n_rows * width(output));
  require_size("size of the output", choices.size(), chooses ? rows.n_rows : 0);

  FirstFailure failure;
  // Sparse rows are cheap, and their tiles hold no line for each column.
  const std::size_t tile_rows =
      rows.sparse ? tile_rows_for(log_priors.size(), 64) : likelihood->tile_rows;
  const double stored_share = rows.sparse ? (rows.sparse->n_stored + 8.0 * rows.n_rows + 1) /
                                                (1.0 * rows.n_rows * rows.n_columns + 1)
                                          : 1;
  const double work = likelihood->work_per_row * stored_share + policy.costs.size();
  for_each_tile(rows, likelihood->schema.codings, tile_rows, work, execution,
                [&](const Tile& tile) {
                  const std::size_t first = tile.first_row();
                  Pass(*this, tile, output, failure)
                      .run(execution, values.data() + first * width(output),
                           chooses ? choices.data() + first : nullptr);
                });
  failure.rethrow();
}

}  // namespace bayesrule::internal
