#include "networks/elimination.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "runtime/require.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kMostSharedCells = std::size_t{1} << 19;

// What a circuit of its own costs a row, in multiplications of the shared one. The cost of a
// variable is paid once, and again for each copy of the tables.
constexpr double kCostPerVariable = 60, kCostPerGap = 12000;

// A circuit with more lines than this runs on fewer lanes, to stay in the cache.
constexpr std::size_t kMostWideLines = 2048;

}  // namespace

Elimination::Elimination(const Network& network, std::span<const Coding> codings,
                         std::int32_t target, Goal goal)
    : factors(network), target_(target), goal_(goal) {
  const auto n = static_cast<std::int32_t>(factors.n_variables());
  require(target >= Circuit::kNone && target < n, "the target is not a variable");
  std::vector<Role> roles(factors.n_variables(), Role::optional);
  for (std::int32_t v = 0; v < n; ++v) {
    const std::int32_t column = factors.columns[v];
    if (column < 0 && v != target) roles[v] = Role::hidden;
    require(column < 0 || (column < std::ssize(codings) && codings[column].kind != Coding::number &&
                           codings[column].levels == factors.levels[v]),
            "a variable and its column have different states");
  }
  least_gaps_to_share_ = INFINITY;
  if (!shared_.compile(factors, roles, target, goal, kMostSharedCells)) return;
  const auto copies = static_cast<double>(factors.n_copies);
  const double passes = goal == Goal::marginal ? copies : 6;
  const double excess =
      passes * static_cast<double>(shared_.work) - kCostPerVariable * n * (copies + 4);
  least_gaps_to_share_ =
      excess / kCostPerGap - static_cast<double>(std::ranges::count(roles, Role::hidden));
}

double Elimination::work_per_row() const {
  const auto n = static_cast<double>(factors.n_variables());
  return std::min(static_cast<double>(4 * shared_.work * factors.n_copies) + 20 * n,
                  kCostPerGap * n / 16);
}

const std::int32_t* Elimination::count_gaps(const Tile& tile, Scratch& scratch) const {
  const std::size_t width = tile.cells().width;
  auto* __restrict gaps = scratch.take<std::int32_t>(width);
  std::fill_n(gaps, width, 0);
  for (std::size_t v = 0; v < factors.n_variables(); ++v) {
    if (factors.columns[v] < 0) continue;
    const std::int32_t *codes = tile.codes(factors.columns[v]), missing = factors.levels[v];
    for (std::size_t row = 0; row < width; ++row) gaps[row] += codes[row] == missing;
  }
  return gaps;
}

void Elimination::assign_roles(const Tile& tile, std::size_t row, std::vector<Role>& roles) const {
  roles.resize(factors.n_variables());
  for (std::size_t v = 0; v < roles.size(); ++v) {
    const std::int32_t column = factors.columns[v];
    const bool is_known = column >= 0 && tile.codes(column)[row] != factors.levels[v];
    roles[v] = is_known ? Role::observed : Role::hidden;
  }
  if (target_ != Circuit::kNone) roles[target_] = Role::optional;
}

void Elimination::run(const Tile& tile, std::span<const std::uint32_t> rows,
                      const std::function<void(Evaluation&)>& visit,
                      const std::function<void(std::size_t)>& give_up) const {
  if (least_gaps_to_share_ <= 0) return evaluate(shared_, tile, rows, visit);
  Scratch scratch;
  const std::int32_t* gaps = count_gaps(tile, scratch);
  auto *sharing = scratch.take<std::uint32_t>(rows.size()),
       *alone = scratch.take<std::uint32_t>(rows.size());
  const auto shares = [&](std::uint32_t row) { return gaps[row] >= least_gaps_to_share_; };
  const auto [sharing_end, alone_end] =
      std::partition_copy(rows.begin(), rows.end(), sharing, alone, shares);
  evaluate(shared_, tile, std::span<const std::uint32_t>(sharing, sharing_end), visit);

  // Neighbours with the same gaps run together.
  Circuit own;
  std::vector<Role> roles;
  for (const std::uint32_t* first = alone; first != alone_end;) {
    assign_roles(tile, *first, roles);
    if (!own.compile(factors, roles, target_, goal_)) {
      if (give_up) {
        give_up(*first++);
        continue;
      }
      throw Error("row " + std::to_string(tile.first_row() + *first) +
                  " leaves too much of the network unknown: exact inference would need more than " +
                  std::to_string(kMostEliminationCells) + " table cells");
    }
    const std::uint32_t* last = first + 1;
    for (; last != alone_end && gaps[*last] == gaps[*first]; ++last) {
      assign_roles(tile, *last, roles);
      if (roles != own.roles) break;
    }
    evaluate(own, tile, std::span(first, last), visit);
    first = last;
  }
}

void Elimination::evaluate(const Circuit& circuit, const Tile& tile,
                           std::span<const std::uint32_t> rows,
                           const std::function<void(Evaluation&)>& visit) const {
  const std::size_t most = circuit.n_lines > kMostWideLines ? kPadding : Evaluation::kMostLanes;
  Lane lanes[Evaluation::kMostLanes];
  std::size_t count = 0;
  const auto flush = [&] {
    if (count > 0) evaluate(circuit, tile, std::span<const Lane>(lanes, count), visit);
    count = 0;
  };
  for (std::uint32_t copy = 0; copy < factors.n_copies; ++copy) {
    for (const std::uint32_t row : rows) {
      lanes[count++] = {row, copy};
      if (count == most) flush();
    }
    if (circuit.reads_in_place) flush();
  }
  flush();
}

void Elimination::evaluate(const Circuit& circuit, const Tile& tile, std::span<const Lane> lanes,
                           const std::function<void(Evaluation&)>& visit) const {
  if (circuit.n_lines > kMostWideLines) check_cancelled();
  Lane unsafe[Evaluation::kMostLanes];
  if (goal_ != Goal::maximum && !circuit.needs_logs) {
    Evaluation plain(factors, circuit, tile, lanes, Semiring::sum);
    if (!plain.any_unsafe()) return visit(plain);
    if (goal_ == Goal::marginal) {
      visit(plain);
      std::size_t count = 0;
      for (std::size_t i = 0; i < lanes.size(); ++i) {
        if (plain.is_unsafe(i)) unsafe[count++] = lanes[i];
      }
      lanes = {unsafe, count};
    }
  }
  Evaluation on_logs(factors, circuit, tile, lanes,
                     goal_ == Goal::maximum ? Semiring::log_max : Semiring::log_sum);
  visit(on_logs);
}

}  // namespace bayesrule::internal
