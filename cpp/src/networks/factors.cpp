#include "networks/factors.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "runtime/require.hpp"

namespace bayesrule::internal {

Factors::Factors(const Network& network)
    : levels(network.levels.begin(), network.levels.end()),
      columns(network.columns.begin(), network.columns.end()),
      order(network.order.begin(), network.order.end()),
      rank(levels.size(), -1),
      n_conditional(network.n_conditional),
      n_copies(network.n_copies),
      logs(network.log_tables.size()),
      values(logs.size()) {
  const auto is_variable = [&](std::size_t v) { return v < n_variables(); };
  require_size("columns of the network", columns.size(), n_variables());
  require_size("length of the elimination order", order.size(), n_variables());
  require(std::ranges::all_of(levels, [](auto n) { return n > 0; }), "a variable has no state");
  require(std::ranges::all_of(network.scopes, is_variable), "a table has an unknown variable");
  require(n_conditional <= network.scope_ends.size(), "there are too many conditional tables");
  for (std::int32_t place = 0; const std::int32_t v : order) {
    require(is_variable(v) && rank[v] < 0, "the elimination order must have each variable once");
    rank[v] = place++;
  }
  require(n_copies > 0 && logs.size() % n_copies == 0 && logs.size() < INT32_MAX,
          "the tables have the wrong size");
  n_cells = logs.size() / n_copies;

  std::size_t begin = 0, first = 0;
  for (const std::size_t end : network.scope_ends) {
    const bool has_enough = tables.size() < n_conditional ? end > begin : end >= begin;
    require(has_enough && end <= network.scopes.size(), "the tables' scopes do not ascend");
    const auto scope = network.scopes.subspan(begin, end - begin);
    require(std::set(scope.begin(), scope.end()).size() == scope.size(),
            "a table repeats a variable");
    Table table = {{scope.begin(), scope.end()}, std::vector<std::int32_t>(end - begin), first, 0};
    std::size_t size = 1;
    for (std::size_t axis = scope.size(); axis-- > 0 && size <= n_cells;) {
      table.strides[axis] = static_cast<std::int32_t>(size);
      size *= static_cast<std::size_t>(levels[scope[axis]]);
    }
    require(first + size <= n_cells, "the tables have the wrong size");
    for (std::size_t copy = 0; copy < n_copies; ++copy) {
      for (std::size_t cell = 0; cell < size; ++cell) {
        const double log = network.log_tables[first * n_copies + copy * size + cell];
        logs[copy * n_cells + first + cell] = log;
        values[copy * n_cells + first + cell] = std::exp(log);
        if (std::isfinite(log)) table.span = std::max(table.span, std::abs(log));
      }
    }
    table.span /= std::numbers::ln2;
    tables.push_back(std::move(table));
    begin = end;
    first += size;
  }
  require(first == n_cells, "the tables have the wrong size");
}

}  // namespace bayesrule::internal
