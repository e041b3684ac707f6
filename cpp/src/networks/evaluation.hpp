// One run of a circuit over a few rows.
#pragma once

#include <span>

#include "networks/circuit.hpp"
#include "rows/tile.hpp"

namespace bayesrule::internal {

// What one SIMD lane works on: a row of the tile, under one copy of the tables.
struct Lane {
  std::uint32_t row, copy;
};

class Evaluation {
 public:
  static constexpr std::size_t kMostLanes = 32;

  // Runs the forward pass. A circuit that reads its tables in place takes lanes of one copy only.
  // It takes memory from a Scratch of its own, so evaluations nest like the stack.
  Evaluation(const Factors& factors, const Circuit& circuit, const Tile& tile,
             std::span<const Lane> lanes, Semiring semiring);

  // A line for each state of the target, in logs.
  Panel result() const { return result_; }

  // Whether a lane's result may have lost something to underflow. Never so on logs.
  bool is_unsafe(std::size_t lane) const { return least_[lane] < Circuit::kLeastScaled; }
  bool any_unsafe() const;

  // The backward passes. They skip lanes whose evidence is impossible.
  void add_expected_counts(const double* weights, double* counts);  // `weights` by row, or null
  void write_states(std::int32_t* states);                          // rows x variables

  const std::span<const Lane> lanes;

 private:
  Panel lines_of(const Circuit::Step& step, double* workspace) const;
  Contraction contraction_of(const Circuit::Step& step) const;
  void read_codes(std::int32_t variable, std::int32_t* codes) const;
  bool locate(const Factors::Table& table, std::int32_t* cells) const;
  void slice(const Circuit::Step& step) const;
  double* distribute();
  const bool* find_informed_lanes();

  const ContractionKernels& kernels_;
  const Factors& factors_;
  const Circuit& circuit_;
  const Tile& tile_;
  const Semiring semiring_;
  const double* const tables_;
  const std::size_t width_;
  Scratch scratch_;
  double* const workspace_;
  Panel result_;
  double least_[kMostLanes];
};

}  // namespace bayesrule::internal
