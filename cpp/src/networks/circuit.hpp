// Bucket elimination written out as a list of steps, for rows that share their observed variables.
#pragma once

#include <span>
#include <vector>

#include "kernels/contraction.hpp"
#include "networks/factors.hpp"

namespace bayesrule::internal {

enum class Role : std::uint8_t {
  observed,  // Known in every row: tables are read at its state.
  optional,  // Known in some rows: summed out against the indicator of its evidence.
  hidden,    // Known in no row: summed out, or dropped if nothing depends on it.
};

enum class Goal {
  marginal,     // The forward pass alone.
  expectation,  // Then the posterior of every table's cells.
  maximum,      // The most probable state of every variable.
};

// One factor for each step, and each factor is used by exactly one later step. The last is the
// result, with a cell for each state of the target.
class Circuit {
 public:
  static constexpr std::int32_t kNone = -1;

  // A step that leaves a cell below this, after rescaling, is no longer safe from underflow.
  static constexpr double kLeastScaled = 0x1p-200;

  struct Step {
    enum Kind { evidence, slice, product } kind;
    std::int32_t subject;      // A variable (or kNone, for a one), a table, or the left factor.
    std::int32_t right;        // A product's other factor, or kNone.
    std::int32_t table;        // What a product reads in place of that, or kNone.
    std::size_t size;          // cells
    std::size_t line = 0;      // Where they are in the workspace.
    std::size_t pairs = 0;     // Where its cell pairs start: `size` outer ones, then the inner.
    std::size_t n_inner = 0;   // summands of each cell
    bool is_rescaled = false;  // Its cells could otherwise drift out of range.
  };

  // Replaces the steps, reusing their memory. The target, if any, must be optional. Returns false
  // where the elimination has more than `most_cells`.
  bool compile(const Factors& factors, std::span<const Role> of_variables, std::int32_t target,
               Goal goal, std::size_t most_cells = kMostEliminationCells);

  std::vector<Role> roles;
  std::vector<Step> steps;
  std::vector<CellPair> pairs;
  std::vector<std::int32_t> known_tables;  // All their variables are observed: no step has them.
  std::size_t n_lines = 0;
  std::size_t work = 0;     // multiplications for one row
  bool needs_logs = false;  // A table is too uneven for plain products.
  // Tables are the same for every row and no mass flows back to them, so none is sliced.
  bool reads_in_place = false;

 private:
  struct Axis {
    std::int32_t variable, stride;
  };

  // A table or a step's result, waiting in a bucket.
  struct Operand {
    std::int32_t step, table;  // One of them is kNone.
    std::size_t first_axis, n_axes, size;
    double span;                // As Factors::Table::span.
    std::int32_t next = kNone;  // in the same bucket
  };

  struct JointAxis {
    std::int32_t variable;
    CellPair stride;
  };

  void fill_buckets();
  void put_in_bucket(Operand operand);
  bool eliminate(std::int32_t variable, std::size_t bucket, bool keeps);
  Operand add_evidence(std::int32_t variable);
  Operand add_slice(const Operand& table);
  Operand add_product(const Operand& left, Operand right, std::int32_t summed);
  std::size_t join(const Operand& left, const Operand& right);
  Operand add_step(Step step, std::int32_t summed, double span);
  void release(std::int32_t step);

  const Factors* factors_ = nullptr;
  std::int32_t target_ = kNone;
  Goal goal_ = Goal::marginal;
  std::size_t cells_left_ = 0, work_limit_ = 0;
  std::vector<Axis> axes_;
  std::vector<Operand> operands_, bucket_;
  std::vector<std::int32_t> heads_;  // The last operand put in each bucket.
  std::vector<bool> is_needed_;
  std::vector<JointAxis> joint_;
  std::vector<std::pair<std::size_t, std::size_t>> vacancies_;  // (size, line)
};

}  // namespace bayesrule::internal
