// A table with a value per class in each entry, laid out for look-ups.
#pragma once

#include "kernels/lookups.hpp"
#include "kernels/panel.hpp"
#include "runtime/large_array.hpp"

namespace bayesrule::internal {

// Classes are split into groups of up to 8, and each group has its own run of entries. So a look-up
// is one load from one cache line, and a pass over one group touches a small part of the table.
class ClassTable {
 public:
  ClassTable() = default;

  // The entries are uninitialised.
  ClassTable(std::size_t n_entries, std::size_t n_classes);

  // Copies `count` entries from doubles, maybe unaligned, with each class `class_step` further on.
  void copy(std::size_t first, std::size_t count, const void* values, std::size_t class_step);
  void fill(std::size_t entry, double value);

  bool is_finite() const;
  double at(std::size_t entry, std::size_t k) const {
    return group(k / width_).data[entry * width_ + k % width_];
  }

  std::size_t n_groups() const { return n_groups_; }
  std::size_t width() const { return width_; }
  Entries group(std::size_t g) const { return {data_.data() + g * n_entries_ * width_, width_}; }

  // Results of all groups for a row take this many doubles.
  std::size_t pitch() const { return n_groups_ * width_; }
  std::size_t results_size(std::size_t n_rows) const { return (n_rows + kPadding) * pitch(); }
  Results results(double* all, std::size_t g) const { return {all + g * width_, pitch()}; }

  // Transposes the results of out.width rows.
  void write(const double* all, Panel out) const;

 private:
  std::size_t n_entries_ = 0, n_classes_ = 0, width_ = 0, n_groups_ = 0;
  LargeArray<double> data_;
};

}  // namespace bayesrule::internal
