// Nearest-neighbour votes: p(x | class) = k_class / (n_class Vol).
#include <cmath>

#include "neighbours/neighbour_search.hpp"
#include "runtime/require.hpp"

namespace bayesrule::internal {
namespace {

class NeighboursTerm final : public Term {
 public:
  explicit NeighboursTerm(const TermSource& source) : Term(source, Reads::numbers) {
    const Fields& fields = source.fields;
    const std::size_t d = columns.size();
    const Points points(fields.array("points"));
    fields.require(points.d == d, "points", "has the wrong shape");
    k_ = fields.indices("n_neighbors", {})[0];
    fields.require(k_ > 0, "n_neighbors", "must be positive");
    const std::string voting = fields.text("voting");
    by_distance_ = voting == "distance";
    fields.require(by_distance_ || voting == "uniform", "voting", "must be uniform or distance");
    alpha_ = fields.real("alpha");
    fields.require(alpha_ >= 0, "alpha", "is negative");
    log_shares_ = fields.reals("log_shares", {classes.size()});
    log_masses_ = fields.reals("log_unit_masses", {d + 1});
    least_radius_ = fields.real("least_radius", Range::positive);
    std::vector<double> centre;
    if (fields.has("scales")) {
      centre = fields.reals("centre", {d});
      scales_ = fields.reals("scales", {d}, Range::positive);
    }
    const auto owners = fields.indices("owners", {points.n}, classes.size());
    std::vector<double> weights;
    if (fields.has("weights")) weights = fields.reals("weights", {points.n}, Range::positive);

    search = std::make_shared<NeighbourSearch>(points, metric_named(fields.text("metric")), centre,
                                               scales_, source.execution);
    for (const std::uint32_t row : search->rows()) {
      const bool used = row != PointTree::kUnused;
      owners_.push_back(used ? owners[row] : 0);
      if (!weights.empty()) weights_.push_back(used ? weights[row] : 0);
    }
  }

  void score(const Tile& tile, const Request& request, Panel out) const override {
    for (std::size_t k = 0; k < out.count; ++k) std::fill_n(out[k], out.width, 0);
    const Selection cells = select(tile.cells());
    const Quota quota = {k_, weights_.empty() ? nullptr : weights_.data()};
    const auto score_row = [&](std::size_t row, std::span<Neighbour> found) {
      const Panel own = {out.data + row, out.count, 1, out.pitch};
      if (found.empty()) return abstain(cells, row, own);
      const Ball ball = vote(found, own);
      take_logs(request.relative ? 0 : log_density(ball, cells, row), own);
    };
    search->search(cells, tile.n_rows(), quota, request.execution, std::cref(score_row));
  }

  double work_per_row() const override { return search->work_per_row(); }
  std::size_t least_tile_rows() const override { return NeighbourSearch::kTileRows; }

  std::shared_ptr<const NeighbourSearch> search;

 private:
  struct Ball {
    double weight;  // k, unless too few points share a cell with the row
    double radius;  // under the Norm
  };

  double weight_of(Neighbour point) const { return weights_.empty() ? 1 : weights_[point.slot]; }

  // Without neighbours a row favours no class, unless its distances overflowed.
  static void abstain(Selection cells, std::size_t row, Panel out) {
    for (std::size_t j = 0; j < cells.count; ++j) {
      for (std::size_t k = 0; k < out.count && is_too_large(cells[j][row]); ++k) *out[k] = NAN;
    }
  }

  // Writes each class's share of the votes, pseudo-votes included.
  Ball vote(std::span<const Neighbour> found, Panel out) const {
    std::size_t last = 0;
    double filled = weight_of(found[0]);
    while (filled * kTieRatio < k_ && last + 1 < found.size()) filled += weight_of(found[++last]);
    const Ball ball = {std::min(filled, k_), found[last].distance};
    const auto is_tied = [&](Neighbour point) { return point.distance * kTieRatio >= ball.radius; };
    double inside = 0, tied = 0;
    for (const Neighbour point : found) (is_tied(point) ? tied : inside) += weight_of(point);

    // Summing the tied points' weights before sharing them out keeps whole votes exact.
    const double nearest = search->true_distance(found[0].distance);
    const auto cast = [&](bool of_tied) {
      for (const Neighbour point : found) {
        if (is_tied(point) != of_tied) continue;
        const double distance = by_distance_ ? search->true_distance(point.distance) : 0;
        *out[owners_[point.slot]] += weight_of(point) * (distance > 0 ? nearest / distance : 1);
      }
    };
    cast(true);
    for (std::size_t k = 0; k < out.count; ++k) *out[k] = *out[k] * (ball.weight - inside) / tied;
    cast(false);
    double total = 0;
    for (std::size_t k = 0; k < out.count; ++k) total += *out[k];
    const double all = ball.weight + alpha_ * static_cast<double>(out.count);
    const double per_vote = ball.weight / total / all, prior = alpha_ / all;
    for (std::size_t k = 0; k < out.count; ++k) *out[k] = *out[k] * per_vote + prior;
    return ball;
  }

  // log(k / (N Vol)), in the row's known columns and their own units.
  double log_density(Ball ball, Selection cells, std::size_t row) const {
    std::size_t known = 0;
    double log_scales = 0;
    for (std::size_t j = 0; j < cells.count; ++j) {
      if (std::isnan(cells[j][row])) continue;
      ++known;
      if (!scales_.empty()) log_scales += std::log(scales_[j]);
    }
    const bool on_sphere = search->metric == Metric::cosine;
    const double share =
        on_sphere ? 1 : static_cast<double>(known) / static_cast<double>(cells.count);
    const double radius =
        search->metric == Metric::manhattan ? ball.radius * share : std::sqrt(ball.radius * share);
    const double log_volume =
        static_cast<double>(known - on_sphere) * std::log(std::max(radius, least_radius_));
    return std::log(ball.weight) - log_masses_[known] - log_volume + (on_sphere ? 0 : log_scales);
  }

  void take_logs(double level, Panel shares) const {
    for (std::size_t k = 0; k < shares.count; ++k) {
      *shares[k] = *shares[k] > 0 ? std::log(*shares[k]) - log_shares_[k] + level : -INFINITY;
    }
  }

  double k_, alpha_, least_radius_;
  bool by_distance_;
  std::vector<double> log_shares_, log_masses_, scales_;
  std::vector<std::int32_t> owners_;  // by slot
  std::vector<double> weights_;       // by slot, or empty
};

}  // namespace

std::unique_ptr<Term> read_neighbours_term(const TermSource& source) {
  return std::make_unique<NeighboursTerm>(source);
}

std::shared_ptr<const NeighbourSearch> search_of(const Term& term) {
  const auto* neighbours = dynamic_cast<const NeighboursTerm*>(&term);
  require(neighbours, "the term has no neighbours to search");
  return neighbours->search;
}

}  // namespace bayesrule::internal
