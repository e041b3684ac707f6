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

std::optional<double> optional_real(const Fields& fields, std::string_view name, Range range) {
  return fields.has(name) ? std::optional(fields.real(name, range)) : std::nullopt;
}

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

Policy::Policy(const Fields& fields, std::size_t n_classes)
    : actions(fields.texts("actions")),
      reject_cost(optional_real(fields, "reject_cost", Range::finite)),
      min_log_density(optional_real(fields, "min_log_density", Range::extended)),
      ratio_threshold(optional_real(fields, "ratio_threshold", Range::finite)) {
  const std::size_t special = reject_cost ? 2 : 1;
  fields.require(actions.size() >= n_classes + special, "actions", "is too short");
  fields.require(!ratio_threshold || n_classes == 2, "ratio_threshold", "needs two classes");
  const std::size_t n_costed = actions.size() - special;
  if (n_costed == n_classes && !fields.has("loss")) return;
  const auto loss = fields.reals("loss", {n_classes, n_costed});
  for (std::size_t a = 0; a < n_costed; ++a) {
    for (std::size_t k = 0; k < n_classes; ++k) costs.push_back(loss[k * n_costed + a]);
  }
}

Scorer::Scorer(const Fields& fields, const Execution& execution)
    : schema(fields.under("schema")),
      classes(fields.texts("classes")),
      log_priors(fields.reals("log_priors", {classes.size()}, Range::logarithm)),
      temperature(fields.real("temperature", Range::positive)),
      policy(fields.under("policy"), classes.size()),
      each_class_(classes.size()),
      any_coded_(std::ranges::any_of(schema.codings,
                                     [](const Coding& c) { return c.kind != Coding::number; })) {
  fields.require(!classes.empty(), "classes", "is empty");
  std::iota(each_class_.begin(), each_class_.end(), 0);

  const std::size_t d = schema.codings.size();
  std::size_t least_rows = 0;
  work_per_row_ = static_cast<double>(8 * d + 30 * classes.size() + policy.costs.size());
  const std::size_t n_terms = fields.indices("n_terms", {})[0];
  fields.require(!fields.has("terms/" + std::to_string(n_terms) + "/kind"), "n_terms",
                 "leaves out a term");
  for (std::size_t t = 0; t < n_terms; ++t) {
    const Fields own = fields.under("terms/" + std::to_string(t));
    const Term& term = *terms.emplace_back(read_term({own, schema, classes.size(), execution}));
    used_columns_.insert(used_columns_.end(), term.columns.begin(), term.columns.end());
    work_per_row_ += term.work_per_row();
    least_rows = std::max(least_rows, term.least_tile_rows());
  }
  tile_rows_ = tile_rows_for(d + classes.size(), least_rows);
}

std::size_t Scorer::width(Output output) const {
  if (output == Output::predict) return 0;
  if (output == Output::evidence || output == Output::decide) return 1;
  return output == Output::risk ? policy.actions.size() - 1 : classes.size();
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
        scores_(panel(model.classes.size())),
        top_(line()) {}

  void run(const Execution& execution, double* values, std::int64_t* choices) {
    const bool novelty = output_ == Output::decide && policy_.min_log_density;
    add_terms({output_ > Output::joint && !novelty, execution, output_ == Output::decide});
    if (output_ == Output::evidence) {
      check_rows();
      std::copy_n(evidence(), tile_.n_rows(), values);
      return;
    }
    const double* density = novelty ? evidence() : nullptr;
    const double* tested = output_ >= Output::predict ? ratio_test() : nullptr;
    weigh();
    if (output_ == Output::decide) return decide(density, tested, values, choices);
    check_rows();
    if (output_ == Output::predict) return predict(tested, choices);
    if (output_ == Output::log_proba) posterior_.log_softmax(scores_, top_);
    if (output_ == Output::proba) posterior_.softmax(scores_, top_);
    const Panel result = output_ == Output::risk ? risks() : scores_;
    kernels<TransferKernels>().write(result, tile_.n_rows(), values);
  }

 private:
  Panel panel(std::size_t count) { return new_panel(scratch_, count, tile_.n_rows()); }
  double* line() { return panel(1).data; }

  void add_terms(const Request& request) {
    bool started = false;
    const auto start = [&] {
      if (!std::exchange(started, true))
        std::fill_n(scores_.data, scores_.count * scores_.pitch, 0);
    };
    for (const auto& term : model_.terms) {
      const bool covers_all = term->classes.size() == scores_.count;
      if (covers_all && !std::exchange(started, true)) {
        term->score(tile_, request, scores_);
        continue;
      }
      start();
      Scratch scratch;
      const Panel part = new_panel(scratch, term->classes.size(), tile_.n_rows());
      term->score(tile_, {request.relative && covers_all, request.execution, request.lenient},
                  part);
      for (std::size_t k = 0; k < part.count; ++k) {
        double* total = scores_[term->classes[k]];
        for (std::size_t row = 0; row < part.width; ++row) total[row] += part[k][row];
      }
    }
    start();
  }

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

  Panel risks() {
    posterior_.softmax(scores_, top_);
    const Panel risks = panel(model_.width(Output::risk));
    Panel costed = risks;
    if (policy_.reject_cost) std::fill_n(risks[--costed.count], risks.width, *policy_.reject_cost);
    if (policy_.costs.empty()) {
      for (std::size_t k = 0; k < costed.count; ++k) {
        for (std::size_t row = 0; row < risks.width; ++row) risks[k][row] = 1 - scores_[k][row];
      }
    } else {
      const Selection posteriors = {scores_, model_.each_class_.data(), scores_.count};
      kernels<LinearKernels>().affine(posteriors, nullptr, policy_.costs.data(), nullptr, costed);
    }
    return risks;
  }

  void predict(const double* tested, std::int64_t* classes) {
    double* chosen = line();
    if (!tested && policy_.costs.empty()) {
      posterior_.first_top(scores_, top_, chosen);
    } else if (!tested) {
      Panel of_classes = risks();
      of_classes.count = scores_.count;
      posterior_.least(of_classes, chosen, line());
    }
    std::copy_n(tested ? tested : chosen, tile_.n_rows(), classes);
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
      const auto is_known = [&](std::int32_t column) { return tile_.is_known(row, column); };
      if (!std::isfinite(top_[row]) || (density && density[row] < *policy_.min_log_density) ||
          std::ranges::none_of(model_.used_columns_, is_known)) {
        give_up(row);
      }
    }
    for (const std::size_t row : tile_.irregular()) {
      if (tile_.first_beyond(row, kInfinity)) give_up(row);
    }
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
};

void Scorer::run(const Rows& rows, Output output, std::span<double> values,
                 std::span<std::int64_t> choices, const Execution& execution) const {
  const bool chooses = output >= Output::predict;
  require_size("columns", rows.n_columns, schema.codings.size());
  require_size("size of the output", values.size(), rows.n_rows * width(output));
  require_size("size of the output", choices.size(), chooses ? rows.n_rows : 0);

  FirstFailure failure;
  const auto codings = std::span(schema.codings).first(any_coded_ ? rows.n_columns : 0);
  // Sparse rows are cheap, and their tiles hold no line for each column.
  const std::size_t tile_rows = rows.sparse ? tile_rows_for(classes.size(), 64) : tile_rows_;
  const double stored_share = rows.sparse ? (rows.sparse->n_stored + 8.0 * rows.n_rows + 1) /
                                                (1.0 * rows.n_rows * rows.n_columns + 1)
                                          : 1;
  for_each_tile(rows, codings, tile_rows, work_per_row_ * stored_share, execution,
                [&](const Tile& tile) {
                  const std::size_t first = tile.first_row();
                  Pass(*this, tile, output, failure)
                      .run(execution, values.data() + first * width(output),
                           chooses ? choices.data() + first : nullptr);
                });
  failure.rethrow();
}

}  // namespace bayesrule::internal
