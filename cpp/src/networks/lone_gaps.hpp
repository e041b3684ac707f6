// A gap that shares no table with another is summed out on its own, over the few tables that hold
// it. Where gaps are rare, that spares most rows an elimination over the whole network.
#pragma once

#include <span>
#include <vector>

#include "networks/factors.hpp"
#include "tables/lookups.hpp"

namespace bayesrule::internal {

class LoneGaps {
 public:
  // Both hold the same tables, and must outlive it. Every variable has a column.
  LoneGaps(const Factors& factors, const Lookups& lookups);

  // Adds the gaps' tables to the look-ups in `out`, but for the rows in which some table has two
  // gaps. Returns those.
  std::span<const std::uint32_t> add(const Tile& tile, Panel out, Scratch& scratch) const;

 private:
  struct Use {
    std::size_t table, stride;
  };

  void sum_out(const Tile& tile, std::size_t variable, std::span<const std::uint32_t> rows,
               Panel out) const;

  const Factors& factors_;
  const Lookups& lookups_;
  std::vector<std::vector<Use>> uses_;  // By variable; none where it is certain to sum to 1.
};

}  // namespace bayesrule::internal
