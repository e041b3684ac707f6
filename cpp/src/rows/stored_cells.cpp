#include "rows/stored_cells.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/linear.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::ptrdiff_t kSizes[] = {8, 4, 1, 2, 4, 8, 1, 2, 4, 8};  // by Type

// The caller's memory may be unaligned.
template <class Index>
Index index_at(const void* indices, std::size_t i) {
  Index index;
  std::memcpy(&index, static_cast<const char*>(indices) + i * sizeof index, sizeof index);
  return index;
}

// Scattered rows are too short for the hardware to fetch ahead in them.
void fetch(const void* items, std::size_t size, std::size_t begin, std::size_t end) {
  for (std::size_t byte = begin * size; byte < std::min(end * size, begin * size + 1024);
       byte += 64) {
    __builtin_prefetch(static_cast<const char*>(items) + byte, 0, 2);
  }
}

}  // namespace

StoredCells::StoredCells(const Sparse& source, std::size_t n_columns)
    : source_(source), n_columns_(n_columns) {
  require(source.index_type == Type::i32 || source.index_type == Type::i64,
          "the indices of sparse rows must be signed integers of 32 or 64 bits");
  require(n_columns <= INT32_MAX, "sparse rows have too many columns");
}

template <class Index>
void StoredCells::load_as(RowSet rows) {
  const auto start = [&](std::size_t i, std::size_t next) {
    const std::size_t row = rows.indices ? rows.indices[i] : rows.first + i;
    return static_cast<std::size_t>(index_at<Index>(source_.starts, row + next));
  };
  const std::ptrdiff_t value_size = kSizes[static_cast<int>(source_.value_type)];
  starts_.assign(1, 0);
  for (std::size_t i = 0; i < rows.count; ++i) {
    require(start(i, 0) <= start(i, 1) && start(i, 1) <= source_.n_stored,
            "the row offsets of the sparse matrix are out of order");
    starts_.push_back(starts_.back() + start(i, 1) - start(i, 0));
    if (!rows.indices) continue;
    fetch(source_.columns, sizeof(Index), start(i, 0), start(i, 1));
    fetch(source_.values, value_size, start(i, 0), start(i, 1));
  }
  if (values_.size() < size() + 2 * kPadding) {
    values_.resize(size() + size() / 4 + 2 * kPadding);
    columns_.resize(values_.size());
  }

  const Column values = {source_.values, source_.value_type, value_size};
  const auto highest = static_cast<Index>(n_columns_) - 1;
  const std::size_t step = rows.indices ? 1 : rows.count;
  Index signs = 0;
  for (std::size_t i = 0; i < rows.count; i += step) {
    const std::size_t from = start(i, 0), n = starts_[i + step] - starts_[i];
    kernels<TransferKernels>().read(values, 0, source_.n_stored, {from, n},
                                    {&values_[starts_[i]], 1, padded(n), 0});
    const void* const indices = source_.columns;
    std::int32_t* const to = &columns_[starts_[i]];
    for (std::size_t c = 0; c < n; ++c) {
      const Index column = index_at<Index>(indices, from + c);
      signs |= column | static_cast<Index>(static_cast<std::uint64_t>(highest) - column);
      to[c] = static_cast<std::int32_t>(column);
    }
  }
  require(signs >= 0, "the sparse matrix has a column index out of range");
}

std::size_t StoredCells::load(RowSet rows, std::uint32_t* irregular) {
  source_.index_type == Type::i32 ? load_as<std::int32_t>(rows) : load_as<std::int64_t>(rows);
  if (source_.value_type > Type::f32) return 0;
  // Folded into a few lines, ordinary values are passed at little cost.
  std::fill_n(&values_[size()], kPadding, 0);
  const Panel folded = {values_.data(), padded(size()) / kPadding, kPadding, kPadding};
  std::uint32_t lanes[kPadding];
  if (kernels<TransferKernels>().find_irregular(folded, lanes) == 0) return 0;
  std::size_t found = 0;
  for (std::uint32_t row = 0; row < rows.count; ++row) {
    const auto is_irregular = [](double x) { return !std::isfinite(x * x); };
    if (std::any_of(&values_[starts_[row]], &values_[starts_[row + 1]], is_irregular)) {
      irregular[found++] = row;
    }
  }
  return found;
}

const double* StoredCells::features(std::optional<double> threshold, Scratch& scratch) const {
  const std::int32_t line = 0;
  const Panel out = new_panel(scratch, 1, size());
  const Panel in = {const_cast<double*>(values_.data()), 1, out.width, 0};
  kernels<LinearKernels>().features({in, &line, 1}, threshold ? &*threshold : nullptr, out);
  return out.data;
}

bool StoredCells::is_known(std::size_t row, std::size_t column) const {
  for (std::size_t i = starts_[row]; i < starts_[row + 1]; ++i) {
    if (static_cast<std::size_t>(columns_[i]) == column) return !std::isnan(values_[i]);
  }
  return true;
}

std::optional<std::size_t> StoredCells::first_beyond(std::size_t row, double limit) const {
  std::optional<std::size_t> first;
  for (std::size_t i = starts_[row]; i < starts_[row + 1]; ++i) {
    const auto column = static_cast<std::size_t>(columns_[i]);
    if (std::abs(values_[i]) >= limit) first = std::min(first.value_or(column), column);
  }
  return first;
}

}  // namespace bayesrule::internal
