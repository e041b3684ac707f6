// Tables of any few columns.
#include "bayesrule/counts.hpp"

#include <algorithm>

#include "kernels/counts.hpp"
#include "rows/labels.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule {
namespace {

using namespace internal;

constexpr std::size_t kLineRows = kLineWords * kWordRows;
constexpr std::int32_t kMostMarkedLevels = 32;  // Bitsets then take at most 4 bytes for a cell.

std::size_t in_whole_lines(std::size_t n_rows) {
  return (n_rows + kLineRows - 1) / kLineRows * kLineRows;
}

std::size_t cells_of(std::span<const std::int32_t> family, std::span<const std::int32_t> levels) {
  require(!family.empty(), "a family has no columns");
  std::size_t cells = 1;
  for (const std::size_t column : family) {
    require(column < levels.size() && levels[column] >= 0, "a family's column is out of range");
    cells *= static_cast<std::size_t>(levels[column]);
    require(cells < INT32_MAX, "a family's table is too large");
  }
  return cells;
}

}  // namespace

std::vector<std::size_t> Families::starts(std::span<const std::int32_t> levels) const {
  require(std::ranges::is_sorted(ends) &&
              (ends.empty() ||
               (ends.front() >= 0 && static_cast<std::size_t>(ends.back()) <= members.size())),
          "the ends of the families do not match their members");
  std::vector<std::size_t> all(size() + 1);
  for (std::size_t f = 0; f < size(); ++f) all[f + 1] = all[f] + cells_of((*this)[f], levels);
  return all;
}

std::vector<std::int32_t> levels_of(std::span<const Coding> codings) {
  std::vector<std::int32_t> levels;
  for (const Coding& coding : codings) {
    const bool is_valid = coding.kind == Coding::binned
                              ? static_cast<std::size_t>(coding.levels) == coding.cuts.size() + 1
                              : coding.levels >= 0;
    require(is_valid, "a column has the wrong number of levels");
    levels.push_back(coding.kind == Coding::number ? 0 : coding.levels);
  }
  return levels;
}

CodedRows::CodedRows(std::span<const std::int32_t> levels, std::size_t capacity, bool weighted)
    : levels_(levels.begin(), levels.end()),
      capacity_(in_whole_lines(capacity)),
      columns_(levels.size()),
      weights_(weighted ? capacity_ : 0) {
  for (std::size_t j = 0; j < levels.size(); ++j) {
    if (levels[j] <= 0) continue;
    levels[j] <= UINT8_MAX ? columns_[j].narrow.resize(capacity_)
                           : columns_[j].wide.resize(capacity_);
    if (weighted || levels[j] > kMostMarkedLevels) continue;
    columns_[j].bits.resize(levels[j] * capacity_ / kWordRows);
  }
}

CodedRows::CodedRows(const Rows& rows, std::span<const Coding> codings,
                     std::span<const double> weights, const Execution& execution)
    : CodedRows(levels_of(codings), rows.n_rows, !weights.empty()) {
  load(rows, codings, {}, weights, 0, rows.n_rows, execution);
}

void CodedRows::store(std::size_t column, const std::int32_t* codes, std::size_t first,
                      std::size_t count) {
  Codes& own = columns_[column];
  if (!own.wide.empty()) std::copy_n(codes, count, &own.wide[first]);
  if (!own.narrow.empty()) kernels<CountKernels>().narrow(codes, count, &own.narrow[first]);
}

void CodedRows::load(const Rows& rows, std::span<const Coding> codings,
                     std::span<const std::int32_t> labels, std::span<const double> weights,
                     std::size_t begin, std::size_t end, const Execution& execution) {
  const std::size_t d = rows.n_columns;
  require_size("codings", codings.size(), d);
  require_size("columns", d + !labels.empty(), columns_.size());
  require(std::ranges::equal(levels_of(codings), levels().first(d)), "the levels have changed");
  require(begin <= end && end <= rows.n_rows && end - begin <= capacity_, "rows out of range");
  require_size("weights", weights.size(), weights_.empty() ? 0 : rows.n_rows);
  if (!labels.empty()) require_size("labels", labels.size(), rows.n_rows);
  n_rows_ = end - begin;
  if (!weights.empty()) std::copy_n(weights.begin() + begin, n_rows_, weights_.begin());

  constexpr std::size_t kTaskRows = 4 * kLineRows;
  const auto load_some = [&](std::size_t task) {
    const std::size_t first = task * kTaskRows, count = std::min(kTaskRows, n_rows_ - first);
    for_each_tile(rows, codings, begin + first, begin + first + count, tile_rows_for(d, 64),
                  [&](const Tile& tile) {
                    for (std::size_t j = 0; j < d; ++j) {
                      store(j, tile.codes(j), tile.first_row() - begin, tile.n_rows());
                    }
                  });
    if (!labels.empty()) {
      std::int32_t codes[kTaskRows];
      for (std::size_t i = 0; i < count; ++i) {
        codes[i] = std::min<std::uint32_t>(labels[begin + first + i], levels_[d]);
      }
      store(d, codes, first, count);
    }
    const std::size_t whole = in_whole_lines(count);
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      Codes& own = columns_[j];
      if (own.bits.empty()) continue;
      std::fill_n(own.narrow.begin() + first + count, whole - count, levels_[j]);
      kernels<CountKernels>().mark(&own.narrow[first], whole / kWordRows, levels_[j],
                                   &own.bits[first / kWordRows], capacity_ / kWordRows, 1);
    }
  };
  parallel_for((n_rows_ + kTaskRows - 1) / kTaskRows, 16.0 * n_rows_ * d, execution, load_some);
}

std::size_t CodedRows::cells(std::span<const std::int32_t> family) const {
  return cells_of(family, levels_);
}

void CodedRows::scatter(std::span<const std::int32_t> family, std::span<double> table) const {
  const auto& kernel = kernels<CountKernels>();
  // Rows take turns among copies of a small table, or each would wait for the last one's sum.
  const std::size_t size = table.size(), copies = size <= 512 && 64 * size <= n_rows_ ? 4 : 1;
  Scratch scratch;
  double* sums = copies == 1 ? table.data() : scratch.take<double>(copies * size);
  if (copies > 1) std::fill_n(sums, copies * size, 0);
  alignas(64) std::int32_t cells[kLineRows], known[kLineRows];
  for (std::size_t first = 0; first < n_rows_; first += kLineRows) {
    const std::size_t n = std::min(kLineRows, n_rows_ - first);
    for (std::uint32_t i = 0; i < kLineRows; ++i) cells[i] = i & (copies - 1);
    std::fill_n(known, n, -1);
    for (const std::size_t j : family) {
      const Codes& own = columns_[j];
      own.wide.empty() ? kernel.extend_narrow(&own.narrow[first], levels_[j], n, cells, known)
                       : kernel.extend_wide(&own.wide[first], levels_[j], n, cells, known);
    }
    kernel.scatter(cells, known, weights_.empty() ? nullptr : &weights_[first], n, sums);
  }
  for (std::size_t copy = 0; copies > 1 && copy < copies; ++copy) {
    for (std::size_t i = 0; i < size; ++i) table[i] += sums[copy * size + i];
  }
}

// Counts the rows of `mask`, or all of them if it is null, by each value of the first column.
void CodedRows::intersect(std::span<const std::int32_t> family, const std::uint64_t* mask,
                          std::size_t first_word, std::size_t n_words,
                          std::span<double> table) const {
  const auto& kernel = kernels<CountKernels>();
  const std::size_t levels = levels_[family[0]], pitch = capacity_ / kWordRows;
  const std::uint64_t* sets = &columns_[family[0]].bits[first_word];
  if (mask && family.size() == 1) {
    return kernel.count_masked(mask, sets, levels, pitch, n_words, table.data());
  }
  Scratch scratch;
  std::uint64_t* narrowed = scratch.take<std::uint64_t>(n_words);
  const std::size_t step = table.size() / levels;
  for (std::size_t v = 0; v < levels; ++v) {
    const std::uint64_t* set = sets + v * pitch;
    if (family.size() == 1) {
      kernel.count_masked(set, set, 1, pitch, n_words, &table[v]);
    } else if (!mask || kernel.intersect(mask, set, n_words, narrowed)) {
      intersect(family.subspan(1), mask ? narrowed : set, first_word, n_words,
                table.subspan(v * step, step));
    }
  }
}

void CodedRows::add_counts(std::span<const std::int32_t> family, std::span<double> table) const {
  require_size("size of a table", table.size(), cells(family));
  if (table.empty()) return;
  // Each cell has a fixed cost by bitsets, which few rows do not repay.
  const std::size_t most_cells = std::min(kernels<CountKernels>().most_bit_cells(), n_rows_ / 16);
  const auto is_marked = [&](std::size_t j) { return !columns_[j].bits.empty(); };
  if (table.size() > most_cells || !std::ranges::all_of(family, is_marked)) {
    return scatter(family, table);
  }
  constexpr std::size_t kCachedWords = 256;
  const std::size_t n_words = in_whole_lines(n_rows_) / kWordRows;
  for (std::size_t first = 0; first < n_words; first += kCachedWords) {
    intersect(family, nullptr, first, std::min(kCachedWords, n_words - first), table);
  }
}

void CodedRows::add_counts(Families families, std::span<double> tables,
                           const Execution& execution) const {
  const auto starts = families.starts(levels_);
  require_size("size of the tables", tables.size(), starts.back());
  for_each_run(families.size(), 4.0 * n_rows_ + 100, execution,
               [&](std::size_t begin, std::size_t end) {
                 for (std::size_t f = begin; f < end; ++f) {
                   add_counts(families[f], tables.subspan(starts[f], starts[f + 1] - starts[f]));
                 }
               });
}

void count_families(const Rows& rows, std::span<const Coding> codings, Families families,
                    Labels labels, std::span<const double> weights, std::span<double> tables,
                    const Execution& execution) {
  require_labelled(rows, labels, weights);
  std::vector<std::int32_t> levels = levels_of(codings), members, ends;
  require_size("size of the tables", tables.size(), labels.count * families.starts(levels).back());
  if (tables.empty()) return;
  for (std::size_t f = 0; f < families.size(); ++f) {
    members.push_back(static_cast<std::int32_t>(levels.size()));
    members.insert(members.end(), families[f].begin(), families[f].end());
    ends.push_back(static_cast<std::int32_t>(members.size()));
  }
  levels.push_back(static_cast<std::int32_t>(labels.count));

  // Small tables are counted by shards of rows. Large ones make one shard, and share out families.
  const Shards shards(rows.n_rows, 8192, 8 * tables.size_bytes());
  const std::size_t cached_rows = (std::size_t{1} << 17) / levels.size();
  const std::size_t block = shards.count == 1 ? std::max<std::size_t>(4096, 16 * cached_rows)
                                              : std::max<std::size_t>(2048, cached_rows);
  std::vector<std::vector<double>> partial(shards.count);
  const double work = 8.0 * rows.n_rows * (levels.size() + families.size());
  parallel_for(shards.count, work, execution, [&](std::size_t shard) {
    const std::size_t begin = shards.begin(shard), end = shards.end(shard);
    if (shard > 0) partial[shard].resize(tables.size());
    CodedRows coded(levels, std::min(block, end - begin), !weights.empty());
    for (std::size_t first = begin; first < end; first += block) {
      coded.load(rows, codings, labels.of_rows, weights, first, std::min(end, first + block),
                 execution);
      coded.add_counts({members, ends}, shard > 0 ? partial[shard] : tables, execution);
    }
  });
  for (const auto& part : partial) {
    for (std::size_t i = 0; i < part.size(); ++i) tables[i] += part[i];
  }
}

}  // namespace bayesrule
