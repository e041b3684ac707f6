#include "neighbours/kernel_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/distances.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule::internal {
namespace {

// A point on a box's edge is inside, though rescaling may have rounded it a little way out.
constexpr double kBoxSlack = 1 + 0x1p-36;

double work_of(std::size_t n_points, std::size_t d) {
  return static_cast<double>(n_points) * static_cast<double>(2 * d + 16);
}

double sharpness_of(Window window, double width) {
  if (window == Window::box) return 2 / (width * kBoxSlack);
  return (window == Window::gaussian ? std::numbers::log2e / 2 : 1) / (width * width);
}

void merge(PartialSum& into, const PartialSum& other) {
  if (other.total == 0) return;
  const double shift = into.total > 0 ? std::max(into.shift, other.shift) : other.shift;
  const auto rescaled = [&](const PartialSum& part) {
    return part.shift == shift || part.total == 0 ? part.total
                                                  : part.total * std::exp2(part.shift - shift);
  };
  into = {shift, rescaled(into) + rescaled(other)};
}

}  // namespace

// A tile of queries' way through one group's tree. Each decision rests on one query's own sum.
class KernelSums::Pass {
 public:
  using Chosen = std::span<const std::uint32_t>;

  Pass(const KernelSums& owner, const Group& group, const Queries& queries, const double* lengths,
       Measure measure)
      : tree_(*group.tree),
        group_(group),
        queries_(queries),
        lengths_(lengths),
        measure_(measure),
        shape_(
            {owner.window_, sharpness_of(owner.window_, queries.width),
             std::log2(std::max(owner.rtol_ / 2, 0x1p-54) / static_cast<double>(tree_.n_slots())),
             owner.window_ == Window::gaussian && owner.rtol_ >= 4 * kQuickError,
             queries.leave_out_copies, queries.absent}) {}

  void run(Chosen chosen, PartialSum* sums, const Execution& execution) {
    add_up(chosen, sums, execution);
    if (!shape_.fixed_shift) return;
    std::uint32_t again[kTileRows];
    // The sum underflowed, or rounding alone could have lifted a window far above the shift.
    const auto failed = [&](std::uint32_t q) {
      return sums[q].total < 0x1p-900 || sums[q].shift < -0x1p40;
    };
    const Chosen far(again, std::ranges::copy_if(chosen, again, failed).out);
    shape_.fixed_shift = false;
    if (!far.empty()) add_up(far, sums, execution);
  }

 private:
  void add_up(Chosen chosen, PartialSum* sums, const Execution& execution) const {
    constexpr std::size_t kLeastSplit = 2048;
    const bool is_large = tree_.n_slots() >= kLeastSplit;
    const PointTree::Node& root = tree_.node(0);
    Scratch scratch;
    const double* distances = to_children(0, chosen, scratch);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      PartialSum& sum = sums[chosen[i]] = {};
      const std::span own(distances + i * kBlockPoints, root.n_children);
      if (shape_.fixed_shift) sum.shift = -shape_.sharpness * std::ranges::min(own);
      if (is_large && shape_.window == Window::gaussian) sum.cutoff = first_cutoff(chosen[i], sum);
    }
    if (!is_large) {
      for (std::size_t c = 0; c < root.n_children; ++c)
        enter(root.children[c], distances + c, chosen, sums);
      return;
    }

    // The root's children add up apart, so that threads can share them.
    const std::size_t n = queries_.count;
    auto* parts = scratch.take<PartialSum>(root.n_children * n);
    const double work = work_of(tree_.n_slots() * chosen.size(), tree_.d());
    parallel_for(root.n_children, work, execution, [&](std::size_t c) {
      for (const std::uint32_t q : chosen) parts[c * n + q] = sums[q];
      enter(root.children[c], distances + c, chosen, parts + c * n);
    });
    for (const std::uint32_t q : chosen) {
      for (std::size_t c = 0; c < root.n_children; ++c) merge(sums[q], parts[c * n + q]);
    }
  }

  // The cutoff that the nearest leaf alone allows.
  double first_cutoff(std::uint32_t q, PartialSum sum) const {
    PointTree::Child child = {0, 0};
    while (!child.n_blocks) {
      const PointTree::Node& node = tree_.node(child.first);
      double distances[kBlockPoints];
      to_boxes(child.first, q, distances);
      child = node.children[std::min_element(distances, distances + node.n_children) - distances];
    }
    const std::uint32_t only = 0;
    add_leaf(child, queries_.cells + q * tree_.d(), lengths_ + q, {&only, 1}, &sum);
    return sum.cutoff;
  }

  void to_boxes(std::size_t node, std::size_t q, double* out) const {
    const Norm norm = shape_.window == Window::box ? Norm::largest : Norm::squares;
    distances_.to_boxes(norm, tree_.boxes(node), tree_.d(), queries_.cells + q * tree_.d(), out);
  }

  const double* to_children(std::size_t node, Chosen chosen, Scratch& scratch) const {
    double* out = scratch.take<double>(chosen.size() * kBlockPoints);
    for (std::size_t i = 0; i < chosen.size(); ++i)
      to_boxes(node, chosen[i], out + i * kBlockPoints);
    return out;
  }

  void visit(std::size_t index, Chosen chosen, PartialSum* sums) const {
    if (tree_.n_slots() * tree_.d() > 1 << 20) check_cancelled();
    Scratch scratch;
    const double* distances = to_children(index, chosen, scratch);
    const PointTree::Node& node = tree_.node(index);
    for (std::size_t c = 0; c < node.n_children; ++c) {
      enter(node.children[c], distances + c, chosen, sums);
    }
  }

  // Goes on with the queries to which a child may matter.
  void enter(PointTree::Child child, const double* distances, Chosen chosen,
             PartialSum* sums) const {
    std::uint32_t kept[kTileRows];
    std::size_t count = 0;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      const double reach = shape_.sharpness * distances[i * kBlockPoints];
      kept[count] = chosen[i];
      count += shape_.window == Window::gaussian ? -reach > sums[chosen[i]].cutoff : reach <= 1;
    }
    if (count == 0) return;
    if (child.n_blocks) return add_leaf(child, queries_.cells, lengths_, {kept, count}, sums);
    visit(child.first, {kept, count}, sums);
  }

  void add_leaf(PointTree::Child leaf, const double* cells, const double* lengths, Chosen chosen,
                PartialSum* sums) const {
    const std::size_t slot = leaf.first * kBlockPoints;
    const WindowLeaf own = {tree_.blocks(leaf), &group_.weights[slot], &group_.lengths[slot]};
    windows_.add_leaf(shape_, measure_, own, cells, lengths, chosen.data(), chosen.size(), sums);
  }

  const PointTree& tree_;
  const Group& group_;
  const Queries& queries_;
  const double* lengths_;
  Measure measure_;
  WindowShape shape_;
  const DistanceKernels& distances_ = kernels<DistanceKernels>();
  const WindowKernels& windows_ = kernels<WindowKernels>();
};

KernelSums::KernelSums(const Points& points, std::span<const std::int32_t> groups,
                       std::size_t n_groups, std::span<const double> weights, Window window,
                       double rtol, const Execution& execution)
    : d_(points.d), window_(window), rtol_(rtol), groups_(n_groups) {
  require_size("groups", groups.size(), points.n);
  if (!weights.empty()) require_size("weights", weights.size(), points.n);
  require(points.n <= INT32_MAX / 2, "there are more than 2^30 points");
  require(rtol >= 0 && rtol < 1, "rtol must be at least 0 and below 1");
  require(std::ranges::all_of(weights, [](double w) { return w > 0 && std::isfinite(w); }),
          "every weight must be positive and finite");
  require(points.are_squarable(0, points.n), "a point has a gap, or is too large to square");
  std::vector<std::vector<std::uint32_t>> rows(n_groups);
  for (std::uint32_t row = 0; row < points.n; ++row) {
    require(static_cast<std::size_t>(groups[row]) < n_groups, "a point's group is out of range");
    rows[groups[row]].push_back(row);
  }
  parallel_for(n_groups, 10 * work_of(points.n, d_), execution, [&](std::size_t g) {
    if (!rows[g].empty()) groups_[g] = make_group(points, std::move(rows[g]), weights, execution);
  });
  for (const Group& group : groups_) {
    work_per_query_ += 500 + (group.tree && !group.series ? work_of(group.tree->n_slots(), d_) : 0);
  }
}

KernelSums::Group KernelSums::make_group(const Points& points, std::vector<std::uint32_t> rows,
                                         std::span<const double> weights,
                                         const Execution& execution) const {
  const auto weight = [&](std::uint32_t row) { return weights.empty() ? 1 : weights[row]; };
  const double largest = weight(std::ranges::max(rows, {}, weight));
  Group group;
  group.log_largest = std::log(largest);
  const PointTree& tree =
      group.tree.emplace(points, std::move(rows), d_ <= 3 ? 192 : 256, execution);
  group.weights.resize(tree.n_slots());
  std::ranges::transform(tree.rows(), group.weights.begin(), [&](std::uint32_t row) {
    return row == PointTree::kUnused ? 0 : weight(row) / largest;
  });
  group.lengths.resize(tree.n_slots());
  for (std::size_t slot = 0; slot < tree.n_slots(); slot += kBlockPoints) {
    const double* cells = tree.blocks({0, 0}).at(slot);
    for (std::size_t j = 0; j < d_; ++j, cells += kBlockPoints) {
      for (std::size_t i = 0; i < kBlockPoints; ++i) group.lengths[slot + i] += cells[i] * cells[i];
    }
  }
  for (const double x : group.lengths)
    group.longest = std::max(group.longest, std::isinf(x) ? 0 : x);
  if (window_ != Window::gaussian) return group;
  if (d_ == 1) {
    group.series =
        GaussSeries::of({tree.blocks({0, 0}).data, tree.n_slots()}, group.weights, rtol_);
  }
  for (double& w : group.weights) w = w == 1 ? 0 : std::log2(w);
  return group;
}

// `length` is the query's, squared, so NaN where it has a gap.
Measure KernelSums::measure_for(const Group& group, const Queries& queries, double length) const {
  if (window_ == Window::box) return Measure::largest;
  if (std::isnan(length)) return Measure::known_squares;
  if (window_ != Window::gaussian || queries.leave_out_copies) return Measure::squares;
  // The most by which expanding the squares could change the log of a window.
  const double error = static_cast<double>(d_ + 2) * 0x1p-52 * (length + group.longest);
  return error < rtol_ / 4 * queries.width * queries.width ? Measure::products : Measure::squares;
}

void KernelSums::log_sums(const Queries& all, const Execution& execution, Results out) const {
  const std::size_t n_tiles = (all.count + kTileRows - 1) / kTileRows;
  const auto run_tile = [&](std::size_t task) {
    const std::size_t first = task % n_tiles * kTileRows, g = task / n_tiles;
    const Group& group = groups_[g];
    const Queries queries = {all.cells + first * d_, std::min(kTileRows, all.count - first),
                             all.width, all.leave_out_copies, all.absent};
    const auto write = [&](std::size_t q, double shift, double total) {
      out.data[(first + q) * out.query_stride + g * out.group_stride] =
          total > 0 ? std::log(total) + group.log_largest + shift * std::numbers::ln2 : -INFINITY;
    };
    const bool by_series = group.series && all.width == 1 && !all.leave_out_copies;
    constexpr std::size_t kMeasures = 4;
    std::uint32_t chosen[kMeasures][kTileRows];
    std::size_t counts[kMeasures] = {};
    double lengths[kTileRows];
    for (std::uint32_t q = 0; q < queries.count; ++q) {
      const double* cells = queries.cells + q * d_;
      if (const auto sum = by_series ? group.series->at(*cells) : std::nullopt) {
        write(q, 0, *sum);
        continue;
      }
      lengths[q] = std::inner_product(cells, cells + d_, cells, 0.0);
      const auto m = static_cast<std::size_t>(measure_for(group, queries, lengths[q]));
      chosen[m][counts[m]++] = q;
    }
    for (std::size_t m = 0; m < kMeasures; ++m) {
      if (counts[m] == 0) continue;
      const Pass::Chosen own(chosen[m], counts[m]);
      PartialSum sums[kTileRows];
      if (group.tree)
        Pass(*this, group, queries, lengths, static_cast<Measure>(m)).run(own, sums, execution);
      for (const std::uint32_t q : own) write(q, sums[q].shift, sums[q].total);
    }
  };
  parallel_for(n_tiles * groups_.size(), work_per_query_ * static_cast<double>(all.count),
               execution, run_tile);
}

}  // namespace bayesrule::internal
