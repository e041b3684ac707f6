// Parzen densities: each class's weighted mean of windows around its points.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "model/term.hpp"
#include "neighbours/kernel_sums.hpp"
#include "runtime/formulas.hpp"

namespace bayesrule::internal {
namespace {

// The map x -> factor^-1 (x - centre), under which the window has width 1 in every direction.
struct Frame {
  std::size_t d() const { return centre.size(); }
  bool is_diagonal() const { return factor.size() == d(); }
  double width(std::size_t j) const { return factor[is_diagonal() ? j : j * d() + j]; }

  void apply(double* x) const {
    const std::size_t n = d();
    for (std::size_t j = 0; j < n; ++j) x[j] -= centre[j];
    if (is_diagonal()) {
      for (std::size_t j = 0; j < n; ++j) x[j] /= factor[j];
      return;
    }
    for (std::size_t j = 0; j < n; ++j) {
      x[j] = (x[j] - std::inner_product(x, x + j, &factor[j * n], 0.0)) / factor[j * n + j];
    }
  }

  // The frame of the window's marginal: Cholesky's factor of those rows and columns of
  // factor factor'. The factor is not diagonal.
  Frame over(std::span<const std::size_t> kept) const {
    const std::size_t n = kept.size();
    Frame marginal = {{}, std::vector<double>(n * n)};
    for (std::size_t i = 0; i < n; ++i) {
      marginal.centre.push_back(centre[kept[i]]);
      for (std::size_t j = 0; j <= i; ++j) {
        const double* own = &factor[kept[j] * d()];
        marginal.factor[i * n + j] =
            std::inner_product(own, own + kept[j] + 1, &factor[kept[i] * d()], 0.0);
      }
    }
    cholesky(marginal.factor.data(), n);
    return marginal;
  }

  std::vector<double> centre;
  std::vector<double> factor;  // d, or d x d and lower triangular
};

class KernelSumTerm final : public Term {
 public:
  explicit KernelSumTerm(const TermSource& source) : Term(source, Reads::numbers) {
    const Fields& fields = source.fields;
    const std::size_t d = columns.size();
    const Points points(fields.array("points"));
    fields.require(points.d == d, "points", "has the wrong shape");
    window_ = window_named(fields.text("window"));
    rtol_ = fields.real("rtol");
    log_peaks_ = fields.reals("log_peaks", {d + 1});
    frame_.centre = fields.reals("centre", {d});
    frame_.factor = fields.array("factor").shape.size() == 1 ? fields.reals("factor", {d})
                                                             : fields.reals("factor", {d, d});
    for (std::size_t j = 0; j < d; ++j) {
      fields.require(frame_.width(j) > 0, "factor", "must have a positive diagonal");
      log_widths_.push_back(std::log(frame_.width(j)));
    }
    owners_ = fields.indices("owners", {points.n}, classes.size());
    if (fields.has("weights")) weights_ = fields.reals("weights", {points.n}, Range::positive);
    log_totals_.resize(classes.size());
    for (std::size_t i = 0; i < points.n; ++i) {
      log_totals_[owners_[i]] += weights_.empty() ? 1 : weights_[i];
    }
    for (double& total : log_totals_) total = total > 0 ? std::log(total) : 0;

    std::vector<std::size_t> every(d);
    std::iota(every.begin(), every.end(), 0);
    sums_.emplace(sums_over(points, every, frame_, source.execution));
    if (frame_.is_diagonal()) {
      owners_ = {};
      weights_ = {};
    } else {
      points_.resize(points.n * d);
      for (std::size_t i = 0; i < points.n; ++i) points.copy_row(i, &points_[i * d]);
    }
  }

  void score(const Tile& tile, const Request& request, Panel out) const override {
    const std::size_t d = columns.size(), n = tile.n_rows();
    const Selection cells = select(tile.cells());
    Scratch scratch;
    double *queries = scratch.take<double>(n * d), *constants = scratch.take<double>(n);
    copy_rows(cells, n, queries);
    std::fill_n(constants, n, log_peaks_[d] - std::reduce(log_widths_.begin(), log_widths_.end()));
    for (std::size_t row = 0; row < n; ++row) frame_.apply(queries + row * d);

    std::map<std::vector<std::size_t>, std::vector<std::size_t>> rows_by_known;
    std::size_t *known = scratch.take<std::size_t>(d), *blank = scratch.take<std::size_t>(n);
    std::size_t n_blank = 0;
    for (const std::size_t row : tile.irregular()) {
      std::size_t count = 0;
      for (std::size_t j = 0; j < d; ++j) {
        if (!std::isnan(cells[j][row])) known[count++] = j;
      }
      if (count == d) continue;
      constants[row] = log_peaks_[count];
      if (count > 0 && frame_.is_diagonal()) {
        for (const std::size_t j : std::span(known, count)) constants[row] -= log_widths_[j];
        continue;
      }
      // These rows are scored below. No window reaches infinity, so here they cost nothing.
      std::fill_n(queries + row * d, d, INFINITY);
      if (count == 0) blank[n_blank++] = row;
      if (count > 0) rows_by_known[{known, known + count}].push_back(row);
    }
    sums_->log_sums({queries, n}, request.execution, {out.data, 1, out.pitch});
    for (const auto& [pattern, rows] : rows_by_known) {
      if (window_ != Window::box) {
        score_marginal(cells, pattern, rows, request.execution, out);
      } else if (!request.lenient) {
        throw Error("row " + std::to_string(tile.first_row() + rows.front()) +
                    " has a gap, which a box with a bandwidth matrix cannot integrate out: use "
                    "another kernel, or a bandwidth for each column");
      }
    }
    for (std::size_t k = 0; k < out.count; ++k) {
      for (std::size_t row = 0; row < n; ++row) out[k][row] += constants[row] - log_totals_[k];
      for (const std::size_t row : std::span(blank, n_blank)) out[k][row] = 0;
      std::fill(out[k] + n, out[k] + out.width, 0);
    }
  }

  double work_per_row() const override { return sums_->work_per_query(); }
  std::size_t least_tile_rows() const override { return KernelSums::kTileRows; }

 private:
  KernelSums sums_over(const Points& points, std::span<const std::size_t> kept, const Frame& frame,
                       const Execution& execution) const {
    const std::size_t d = kept.size();
    const LargeArray<double> moved(points.n * d);
    const auto work = static_cast<double>(20 * d + frame.factor.size());
    for_each_run(points.n, work, execution, [&](std::size_t begin, std::size_t end) {
      points.read([&](auto cell) {
        for (std::size_t row = begin; row < end; ++row) {
          for (std::size_t j = 0; j < d; ++j) moved[row * d + j] = cell(row, kept[j]);
          frame.apply(&moved[row * d]);
        }
      });
    });
    return {
        {moved.data(), points.n, d}, owners_, classes.size(), weights_, window_, rtol_, execution};
  }

  // Under a full bandwidth matrix each set of known columns needs a frame and sums of its own.
  void score_marginal(Selection cells, std::span<const std::size_t> known,
                      std::span<const std::size_t> rows, const Execution& execution,
                      Panel out) const {
    const Frame frame = frame_.over(known);
    const KernelSums sums =
        sums_over({points_.data(), owners_.size(), columns.size()}, known, frame, execution);
    double log_volume = 0;
    for (std::size_t j = 0; j < frame.d(); ++j) log_volume += std::log(frame.width(j));
    std::vector<double> query(known.size());
    for (const std::size_t row : rows) {
      for (std::size_t j = 0; j < known.size(); ++j) query[j] = cells[known[j]][row];
      frame.apply(query.data());
      const std::size_t absent = columns.size() - known.size();
      sums.log_sums({.cells = query.data(), .count = 1, .absent = absent}, execution,
                    {out.data + row, 1, out.pitch});
      for (std::size_t k = 0; k < out.count; ++k) out[k][row] -= log_volume;
    }
  }

  Window window_;
  double rtol_;
  Frame frame_;
  std::vector<double> log_peaks_, log_widths_, log_totals_;
  std::optional<KernelSums> sums_;
  // Kept only for score_marginal.
  std::vector<double> points_, weights_;
  std::vector<std::int32_t> owners_;
};

}  // namespace

std::unique_ptr<Term> read_kernel_sum_term(const TermSource& source) {
  return std::make_unique<KernelSumTerm>(source);
}

}  // namespace bayesrule::internal
