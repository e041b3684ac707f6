// Kernels for discrete Bayesian networks: exact inference with any pattern of gaps, and scores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bayesrule/counts.hpp"
#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule {

// Elimination is refused where the tables that it sums over would have more cells than this in all.
constexpr std::size_t kMostEliminationCells = std::size_t{1} << 23;

// A view of a product of tables over discrete variables, with a plan for summing them out.
struct Network {
  std::span<const std::int32_t> levels;      // The number of states of each variable.
  std::span<const std::int32_t> columns;     // The column of each variable, or -1 for none.
  std::span<const std::int32_t> scopes;      // The variables of each table, end to end.
  std::span<const std::int32_t> scope_ends;  // Where each table's variables end in `scopes`.
  // The first this many tables sum to 1 over their last variable, and parents come before children.
  std::size_t n_conditional;
  std::span<const double> log_tables;   // End to end, each in C order, the copy first.
  std::size_t n_copies;                 // Sets of values for the same tables: one for each class.
  std::span<const std::int32_t> order;  // Every variable, in the order of elimination.
};

// The functions below take one copy. `codings` has an entry for each column of the rows.

// Rows by the target's states: p(target | the row's known cells), NaN where those are impossible.
// For a target of -1 there is one value a row, the log probability of its known cells.
void marginals(const Rows& rows, std::span<const Coding> codings, const Network& network,
               std::int32_t target, std::span<double> out, const Execution& = {});

// Rows by variables: the most probable states given the known cells, or -1 if those are impossible.
void most_probable(const Rows& rows, std::span<const Coding> codings, const Network& network,
                   std::span<std::int32_t> out, const Execution& = {});

struct ExpectedCounts {
  std::vector<double> counts;  // Laid out like the tables.
  double log_likelihood;
};

// The E-step. Empty `weights` are all 1. A row leaves out the tables that its known cells say
// nothing about: those of unknown variables with no known descendant.
ExpectedCounts expected_counts(const Rows& rows, std::span<const Coding> codings,
                               const Network& network, std::span<const double> weights,
                               const Execution& = {});

// What every structure score is made of. For each family, `out` gets the sum of f(n, a) over the
// counts n of its table, then the sum of f(n, a V) with its last column, of V levels, summed out.
// Here a is the family's pseudo-count, f(n, a) = log Gamma(n + a) - log Gamma(a), and f(n, 0) =
// n log n.
void score_families(const CodedRows& rows, Families families, std::span<const double> pseudo_counts,
                    std::span<double> out, const Execution& = {});

}  // namespace bayesrule
