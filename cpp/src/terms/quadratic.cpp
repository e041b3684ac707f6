// Gaussian or Student-t components, summed within each class.
#include <algorithm>
#include <cmath>
#include <optional>

#include "gaussians/densities.hpp"
#include "gaussians/discriminants.hpp"
#include "kernels/posterior.hpp"
#include "model/term.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {
namespace {

class QuadraticTerm final : public Term {
 public:
  explicit QuadraticTerm(const TermSource& source)
      : Term(source, Reads::numbers),
        owners_(read_owners(source.fields)),
        log_weights_(source.fields.reals("log_weights", {owners_.size()}, Range::logarithm)),
        means_(source.fields.reals("means", {owners_.size(), columns.size()})),
        whiteners_(read_whiteners(source.fields)),
        components_({columns, means_, whiteners_, is_diagonal(source.fields)}, owners_.size(),
                    source.schema.n_columns) {
    const Fields& fields = source.fields;
    const std::size_t n = owners_.size(), d = columns.size();
    if (fields.has("column_dof")) {
      fields.require(components_.is_diagonal(), "column_dof", "needs diagonal whiteners");
      dof_ = fields.reals("column_dof", {n, d}, Range::positive);
      for (std::size_t i = 0; i < n * d; ++i) {
        const double log_whitener = std::log(components_.whitener(i / d)[i % d]);
        column_constants_.push_back(student_constant(dof_[i], 1) + log_whitener);
      }
      return;
    }
    if (fields.has("dof")) {
      dof_ = fields.reals("dof", {n}, Range::positive);
      spreads_ = fields.reals("spreads", {n}, Range::positive);
    }
    densities_.emplace(components_, dof_, spreads_);
    if (components_.is_shared() && dof_.empty()) linear_.emplace(components_, *densities_);
    if (linear_ && !linear_->is_accurate()) linear_.reset();
  }

  void score(const Tile& tile, const Request& request, Panel out) const override {
    const auto is_zero = [](double x) { return x == 0; };
    if (owners_.size() == out.count && std::ranges::all_of(log_weights_, is_zero)) {
      return score_components(tile, request, out);
    }
    Scratch scratch;
    const Panel each = new_panel(scratch, owners_.size(), tile.n_rows());
    score_components(tile, request, each);
    std::size_t begin = 0;
    for (std::size_t k = 0; k < out.count; ++k) {
      const std::size_t end =
          std::ranges::upper_bound(owners_, static_cast<int>(k)) - owners_.begin();
      const Panel own = {each[begin], end - begin, each.width, each.pitch};
      kernels<PosteriorKernels>().log_sum_exp(own, &log_weights_[begin], out[k]);
      begin = end;
    }
  }

  double work_per_row() const override { return components_.work_per_row(); }
  std::size_t least_tile_rows() const override {
    return linear_ ? Term::least_tile_rows() : components_.least_tile_rows();
  }

 private:
  static bool is_diagonal(const Fields& fields) {
    return fields.array("whiteners").shape.size() == 2;
  }

  std::vector<std::int32_t> read_owners(const Fields& fields) const {
    const auto owners = fields.indices("owners", {Fields::kAny}, classes.size());
    auto distinct = owners;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    fields.require(std::ranges::is_sorted(owners) && distinct.size() == classes.size(), "owners",
                   "must ascend and give every class a component");
    return owners;
  }

  std::vector<double> read_whiteners(const Fields& fields) const {
    const std::size_t d = columns.size();
    auto whiteners = is_diagonal(fields) ? fields.reals("whiteners", {Fields::kAny, d})
                                         : fields.reals("whiteners", {Fields::kAny, d, d});
    const std::size_t count = fields.array("whiteners").shape[0];
    fields.require(count == 1 || count == owners_.size(), "whiteners", "has the wrong shape");
    return whiteners;
  }

  void score_components(const Tile& tile, const Request& request, Panel out) const {
    const Selection x = select(tile.cells());
    if (!densities_) {
      for (std::size_t c = 0; c < out.count; ++c) {
        kernels<QuadraticKernels>().student_columns(x, components_.mean(c), components_.whitener(c),
                                                    dof_.data() + c * x.count,
                                                    column_constants_.data() + c * x.count, out[c]);
      }
      return;
    }
    if (!linear_ || !request.relative) return densities_->score(tile, out);
    linear_->score(tile, out);
  }

  std::vector<std::int32_t> owners_;
  std::vector<double> log_weights_, means_, whiteners_, dof_, spreads_, column_constants_;
  Components components_;
  std::optional<Densities> densities_;  // Absent where each column has a t of its own.
  std::optional<Discriminants> linear_;
};

}  // namespace

std::unique_ptr<Term> read_quadratic_term(const TermSource& source) {
  return std::make_unique<QuadraticTerm>(source);
}

}  // namespace bayesrule::internal
