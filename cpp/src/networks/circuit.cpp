#include "networks/circuit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace bayesrule::internal {
namespace {

// In bits. The product of two factors of this span, summed, is still a normal double.
constexpr double kMostSpan = 480;

}  // namespace

bool Circuit::compile(const Factors& factors, std::span<const Role> of_variables,
                      std::int32_t target, Goal goal, std::size_t most_cells) {
  roles.assign(of_variables.begin(), of_variables.end());
  factors_ = &factors;
  target_ = target;
  goal_ = goal;
  cells_left_ = most_cells;
  work_limit_ = 8 * most_cells;
  steps.clear();
  pairs.clear();
  known_tables.clear();
  axes_.clear();
  operands_.clear();
  vacancies_.clear();
  n_lines = work = 0;
  needs_logs = false;
  reads_in_place = goal == Goal::marginal && std::ranges::count(roles, Role::observed) == 0;

  fill_buckets();
  const std::size_t n = factors.n_variables();
  for (std::size_t place = 0; place < n; ++place) {
    if (heads_[place] != kNone && !eliminate(factors.order[place], place, false)) return false;
  }
  return eliminate(target, n, true);
}

void Circuit::fill_buckets() {
  const std::size_t n = factors_->n_variables();
  heads_.assign(n + 1, kNone);
  is_needed_.assign(n, goal_ == Goal::maximum);
  for (auto t = static_cast<std::int32_t>(factors_->tables.size()); t-- > 0;) {
    const Factors::Table& table = factors_->tables[t];
    if (static_cast<std::size_t>(t) < factors_->n_conditional) {
      const std::int32_t child = table.scope.back();
      if (roles[child] == Role::hidden && !is_needed_[child]) continue;  // It sums to 1.
    }
    Operand operand = {kNone, t, axes_.size(), 0, 1, table.span};
    for (std::size_t axis = 0; axis < table.scope.size(); ++axis) {
      const std::int32_t variable = table.scope[axis];
      if (roles[variable] == Role::observed) continue;
      is_needed_[variable] = true;
      axes_.push_back({variable, table.strides[axis]});
      operand.size *= static_cast<std::size_t>(factors_->levels[variable]);
      ++operand.n_axes;
    }
    if (operand.n_axes == 0) {
      known_tables.push_back(t);
    } else {
      needs_logs |= table.span > kMostSpan;
      put_in_bucket(operand);
    }
  }
}

void Circuit::put_in_bucket(Operand operand) {
  std::size_t bucket = factors_->n_variables();
  for (const Axis& axis : std::span(axes_).subspan(operand.first_axis, operand.n_axes)) {
    if (axis.variable == target_) continue;
    bucket = std::min<std::size_t>(bucket, factors_->rank[axis.variable]);
  }
  operand.next = heads_[bucket];
  heads_[bucket] = static_cast<std::int32_t>(operands_.size());
  operands_.push_back(operand);
}

// Multiplies the variable's evidence by each factor in its bucket, the smallest first. The last
// product also sums the variable out, unless it is kept.
bool Circuit::eliminate(std::int32_t variable, std::size_t bucket, bool keeps) {
  bucket_.clear();
  for (std::int32_t i = heads_[bucket]; i != kNone; i = operands_[i].next) {
    bucket_.push_back(operands_[i]);
  }
  std::ranges::sort(bucket_, {}, [](const Operand& x) { return std::pair(x.size, x.next); });
  Operand result = add_evidence(variable);
  for (const Operand& operand : bucket_) {
    const bool is_last = &operand == &bucket_.back();
    const std::size_t cells = join(result, operand);
    work += cells;
    if (cells > cells_left_ || work > work_limit_) return false;
    if (is_last) cells_left_ -= cells;
    result = add_product(result, operand, is_last && !keeps ? variable : kNone);
  }
  if (!keeps) put_in_bucket(result);
  return true;
}

Circuit::Operand Circuit::add_evidence(std::int32_t variable) {
  joint_.clear();
  if (variable != kNone) joint_.push_back({variable, {0, 0}});
  return add_step({Step::evidence, variable, kNone, kNone, 0}, kNone, 0);
}

Circuit::Operand Circuit::add_slice(const Operand& table) {
  join({kNone, kNone, 0, 0, 1, 0}, table);
  return add_step({Step::slice, table.table, kNone, kNone, 0}, kNone, table.span);
}

Circuit::Operand Circuit::add_product(const Operand& left, Operand right, std::int32_t summed) {
  if (right.table != kNone && !reads_in_place) {
    right = add_slice(right);
    join(left, right);
  }
  const Operand result = add_step({Step::product, left.step, right.step, right.table, 0}, summed,
                                  left.span + right.span);
  release(left.step);
  release(right.step);
  return result;
}

// Lists the variables of both operands in joint_. Returns their cells, or some number over the
// limit.
std::size_t Circuit::join(const Operand& left, const Operand& right) {
  joint_.clear();
  for (const Axis& axis : std::span(axes_).subspan(left.first_axis, left.n_axes)) {
    joint_.push_back({axis.variable, {axis.stride, 0}});
  }
  std::size_t cells = left.size;
  for (const Axis& axis : std::span(axes_).subspan(right.first_axis, right.n_axes)) {
    const auto shared = std::ranges::find(joint_, axis.variable, &JointAxis::variable);
    if (shared != joint_.end()) {
      shared->stride.right += axis.stride;
    } else {
      joint_.push_back({axis.variable, {0, axis.stride}});
      if (cells <= cells_left_) cells *= static_cast<std::size_t>(factors_->levels[axis.variable]);
    }
  }
  return cells;
}

// Lays out a result over the variables in joint_ but `summed`, and lists its cell pairs.
Circuit::Operand Circuit::add_step(Step step, std::int32_t summed, double span) {
  const auto extend = [&](std::size_t first, const JointAxis& axis) {
    const std::size_t count = pairs.size() - first, levels = factors_->levels[axis.variable];
    pairs.resize(first + count * levels);
    for (std::size_t i = first + count; i < pairs.size(); ++i) {
      const CellPair below = pairs[i - count];
      pairs[i] = {below.left + axis.stride.left, below.right + axis.stride.right};
    }
  };
  const std::size_t first_axis = axes_.size();
  step.pairs = pairs.size();
  pairs.push_back({0, 0});
  for (const JointAxis& axis : joint_) {
    if (axis.variable == summed) continue;
    axes_.push_back({axis.variable, static_cast<std::int32_t>(pairs.size() - step.pairs)});
    extend(step.pairs, axis);
  }
  step.size = pairs.size() - step.pairs;
  pairs.push_back({0, 0});
  if (summed != kNone) {
    extend(step.pairs + step.size, *std::ranges::find(joint_, summed, &JointAxis::variable));
  }
  step.n_inner = pairs.size() - step.pairs - step.size;

  span += static_cast<double>(std::bit_width(step.n_inner - 1));
  step.is_rescaled = span > kMostSpan;
  if (step.is_rescaled) span = -std::log2(kLeastScaled);

  const auto vacancy =
      std::ranges::find(vacancies_, step.size, &std::pair<std::size_t, std::size_t>::first);
  if (vacancy == vacancies_.end()) {
    step.line = n_lines;
    n_lines += step.size;
  } else {
    step.line = vacancy->second;
    *vacancy = vacancies_.back();
    vacancies_.pop_back();
  }
  steps.push_back(step);
  const auto index = static_cast<std::int32_t>(steps.size() - 1);
  return {index, kNone, first_axis, axes_.size() - first_axis, step.size, span};
}

// A backward pass reads every factor again, so only a forward one reuses their lines.
void Circuit::release(std::int32_t step) {
  if (step == kNone || goal_ != Goal::marginal) return;
  vacancies_.emplace_back(steps[step].size, steps[step].line);
}

}  // namespace bayesrule::internal
