// Kernels for count tables. Counts are doubles, so they are exact up to 2^53 and never wrap.
//
// A row counts in a table when all of that table's cells are known and its label is not negative.
// Empty `weights` are all 1. Tables are in C order, and each function adds to what they hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule {

// Lists of categorical or binned columns. Each list is the axes of one table.
struct Families {
  std::span<const std::int32_t> members;  // One family after another.
  std::span<const std::int32_t> ends;     // Where each ends in `members`.

  std::size_t size() const { return ends.size(); }
  std::span<const std::int32_t> operator[](std::size_t f) const {
    const std::int32_t begin = f == 0 ? 0 : ends[f - 1];
    return members.subspan(begin, ends[f] - begin);
  }

  // Where each table starts when they are laid end to end, and then where the last one ends.
  // Throws Error if a family is empty, names no column of `levels`, or has 2^31 cells or more.
  std::vector<std::size_t> starts(std::span<const std::int32_t> levels) const;
};

struct Labels {
  std::span<const std::int32_t> of_rows;
  std::size_t count;
};

std::vector<std::int32_t> levels_of(std::span<const Coding> codings);

// The families' tables, end to end, each with the label as its first axis.
void count_families(const Rows& rows, std::span<const Coding> codings, Families families,
                    Labels labels, std::span<const double> weights, std::span<double> tables,
                    const Execution& = {});

// Labels by values by values, where the values of all the columns are numbered in turn. The table
// is symmetric, and its diagonal counts single values.
void count_pairs(const Rows& rows, std::span<const Coding> codings, Labels labels,
                 std::span<const double> weights, std::span<double> table, const Execution& = {});

// A compact copy of some rows, for counting many families. Safe to read from several threads.
class CodedRows {
 public:
  CodedRows(const Rows& rows, std::span<const Coding> codings, std::span<const double> weights,
            const Execution& = {});

  // Empty, with room for `capacity` rows of columns that have these levels.
  CodedRows(std::span<const std::int32_t> levels, std::size_t capacity, bool weighted);

  // Replaces the contents by the rows from begin to end. `labels`, if any, are one more column.
  void load(const Rows& rows, std::span<const Coding> codings, std::span<const std::int32_t> labels,
            std::span<const double> weights, std::size_t begin, std::size_t end,
            const Execution& = {});

  std::size_t n_rows() const { return n_rows_; }
  std::span<const std::int32_t> levels() const { return levels_; }

  // The size of a family's table. Throws Error as Families::starts does.
  std::size_t cells(std::span<const std::int32_t> family) const;

  // One table, on this thread.
  void add_counts(std::span<const std::int32_t> family, std::span<double> table) const;

  // Several tables, end to end.
  void add_counts(Families families, std::span<double> tables, const Execution& = {}) const;

 private:
  struct Codes {
    std::vector<std::uint8_t> narrow;  // One of these two holds the codes.
    std::vector<std::int32_t> wide;
    std::vector<std::uint64_t> bits;  // Levels by words, where the levels are few.
  };

  void store(std::size_t column, const std::int32_t* codes, std::size_t first, std::size_t count);
  void scatter(std::span<const std::int32_t> family, std::span<double> table) const;
  void intersect(std::span<const std::int32_t> family, const std::uint64_t* mask,
                 std::size_t first_word, std::size_t n_words, std::span<double> table) const;

  std::vector<std::int32_t> levels_;
  std::size_t capacity_;
  std::size_t n_rows_ = 0;
  std::vector<Codes> columns_;
  std::vector<double> weights_;
};

}  // namespace bayesrule
