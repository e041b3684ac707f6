// Variable elimination over the rows of a tile.
//
// One circuit with every column optional serves any pattern of gaps, with rows in the SIMD lanes.
// Where the network is too wide for that to pay, a row gets a circuit over its own gaps alone. The
// choice depends on nothing but the network and the row, so a batch changes no bit of a result.
#pragma once

#include <functional>
#include <span>

#include "networks/evaluation.hpp"

namespace bayesrule::internal {

class Elimination {
 public:
  // Throws Error unless the network is consistent, and agrees with the codings of its columns.
  Elimination(const Network& network, std::span<const Coding> codings, std::int32_t target,
              Goal goal);

  // Evaluates the listed rows under every copy of the tables. A row whose gaps need more than
  // kMostEliminationCells goes to `give_up`, or without one throws Error. For Goal::marginal a lane
  // can be visited twice, and the second result is the one to keep.
  void run(const Tile& tile, std::span<const std::uint32_t> rows,
           const std::function<void(Evaluation&)>& visit,
           const std::function<void(std::size_t row)>& give_up = nullptr) const;

  // The number of unknown columns in each row of the tile, padding included.
  const std::int32_t* count_gaps(const Tile& tile, Scratch& scratch) const;

  double work_per_row() const;

  const Factors factors;

 private:
  void assign_roles(const Tile& tile, std::size_t row, std::vector<Role>& roles) const;
  void evaluate(const Circuit& circuit, const Tile& tile, std::span<const std::uint32_t> rows,
                const std::function<void(Evaluation&)>& visit) const;
  void evaluate(const Circuit& circuit, const Tile& tile, std::span<const Lane> lanes,
                const std::function<void(Evaluation&)>& visit) const;

  std::int32_t target_;
  Goal goal_;
  Circuit shared_;
  double least_gaps_to_share_;  // Infinite where the shared circuit is too large.
};

}  // namespace bayesrule::internal
