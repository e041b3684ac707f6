// The tables of every pair of columns at once.
#include <algorithm>
#include <numeric>

#include "kernels/counts.hpp"
#include "rows/labels.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule {
namespace {

using namespace internal;

// Each way of counting fills its pairs on and above the diagonal.
struct PairTable {
  double* row(std::size_t label, std::size_t value) const {
    return data + (label * n_values() + value) * n_values();
  }
  std::size_t n_values() const { return starts.back(); }

  std::vector<std::int32_t> levels;
  std::vector<std::size_t> starts;  // Each column's first value, and then the number of values.
  double* data;
};

// Counts pairs of columns with few levels. A block of rows becomes a bitset for each value, with
// the rows grouped by label, and the counts of a label are the product of its bits with themselves.
class BitCounter {
 public:
  BitCounter(const Rows& rows, std::span<const Coding> codings, Labels labels,
             std::span<const std::size_t> columns, const PairTable& table)
      : rows_(rows),
        codings_(codings),
        labels_(labels),
        columns_(columns),
        table_(table),
        // Each label's rows are padded to a word in every task, so more labels need longer tasks.
        task_rows_(std::clamp<std::size_t>(512 * labels.count, 2048, 16384)) {
    for (const std::size_t j : columns) {
      for (std::size_t v = table.starts[j]; v < table.starts[j + 1]; ++v) values_.push_back(v);
    }
    pitch_ = (values_.size() + kLineWords - 1) / kLineWords * kLineWords;
  }

  void run(const Execution& execution) {
    constexpr std::size_t kBitsInBlock = std::size_t{8} << 20;
    const std::size_t block = std::max<std::size_t>(8, kBitsInBlock / pitch_ / task_rows_);
    for (begin_ = 0; begin_ < rows_.n_rows; begin_ = end_) {
      end_ = std::min(rows_.n_rows, begin_ + block * task_rows_);
      n_tasks_ = (end_ - begin_ + task_rows_ - 1) / task_rows_;
      place_words();
      Scratch scratch;
      bits_ = scratch.take<std::uint64_t>(words_.back() * pitch_);
      parallel_for(n_tasks_, 16.0 * (end_ - begin_) * rows_.n_columns, execution,
                   [&](std::size_t task) { mark(task); });
      const std::size_t n_groups = (values_.size() + kPairedSets - 1) / kPairedSets;
      parallel_for(
          labels_.count * n_groups, 1.0 * words_.back() * pitch_ * pitch_, execution,
          [&](std::size_t task) { multiply(task / n_groups, task % n_groups * kPairedSets); });
    }
  }

 private:
  std::size_t task_begin(std::size_t task) const {
    return std::min(end_, begin_ + task * task_rows_);
  }

  void place_words() {
    words_.assign(labels_.count * n_tasks_ + 1, 0);
    for (std::size_t task = 0; task < n_tasks_; ++task) {
      for (std::size_t row = task_begin(task), end = task_begin(task + 1); row < end; ++row) {
        if (labels_.of_rows[row] >= 0) ++words_[labels_.of_rows[row] * n_tasks_ + task];
      }
    }
    for (std::size_t& count : words_) count = (count + kWordRows - 1) / kWordRows;
    std::exclusive_scan(words_.begin(), words_.end(), words_.begin(), std::size_t{0});
  }

  void mark(std::size_t task) const {
    const auto first_word = [&](std::size_t k) { return words_[k * n_tasks_ + task]; };
    const auto n_words = [&](std::size_t k) {
      return words_[k * n_tasks_ + task + 1] - first_word(k);
    };
    const std::size_t begin = task_begin(task), end = task_begin(task + 1);
    Scratch scratch;
    auto* next = scratch.take<std::uint32_t>(labels_.count);
    std::uint32_t used = 0;
    for (std::size_t k = 0; k < labels_.count; used += n_words(k++) * kWordRows) next[k] = used;
    auto* places = scratch.take<std::uint32_t>(end - begin);
    for (std::size_t row = begin; row < end; ++row) {
      places[row - begin] = labels_.of_rows[row] < 0 ? used : next[labels_.of_rows[row]]++;
    }

    const std::size_t line = used + kWordRows;  // The last word takes the unlabelled rows.
    auto* grouped = scratch.take<std::uint8_t>(columns_.size() * line);
    std::fill_n(grouped, columns_.size() * line, UINT8_MAX);
    for_each_tile(rows_, codings_, begin, end, tile_rows_for(rows_.n_columns, 64),
                  [&](const Tile& tile) {
                    const std::uint32_t* place = places + (tile.first_row() - begin);
                    for (std::size_t c = 0, n = tile.n_rows(); c < columns_.size(); ++c) {
                      const std::int32_t* codes = tile.codes(columns_[c]);
                      std::uint8_t* to = grouped + c * line;
#pragma GCC unroll 8
                      for (std::size_t i = 0; i < n; ++i)
                        to[place[i]] = static_cast<std::uint8_t>(codes[i]);
                    }
                  });

    for (std::size_t k = 0; k < labels_.count; grouped += n_words(k++) * kWordRows) {
      std::uint64_t* sets = bits_ + first_word(k) * pitch_;
      std::fill_n(sets, n_words(k) * pitch_, 0);
      for (std::size_t c = 0; c < columns_.size(); ++c) {
        const std::size_t levels = table_.levels[columns_[c]];
        kernels<CountKernels>().mark(grouped + c * line, n_words(k), levels, sets, 1, pitch_);
        sets += levels;
      }
    }
  }

  void multiply(std::size_t label, std::size_t first) const {
    const std::size_t begin = words_[label * n_tasks_], end = words_[(label + 1) * n_tasks_];
    if (begin == end) return;
    Scratch scratch;
    auto* common = scratch.take<std::int64_t>(kPairedSets * pitch_);
    kernels<CountKernels>().count_common(bits_ + begin * pitch_, end - begin, pitch_, first,
                                         common);
    for (std::size_t a = first; a < std::min(first + kPairedSets, values_.size()); ++a) {
      double* to = table_.row(label, values_[a]);
      for (std::size_t b = a; b < values_.size(); ++b) {
        to[values_[b]] += static_cast<double>(common[(a - first) * pitch_ + b]);
      }
    }
  }

  const Rows& rows_;
  const std::span<const Coding> codings_;
  const Labels labels_;
  const std::span<const std::size_t> columns_;
  const PairTable& table_;
  const std::size_t task_rows_;
  std::vector<std::size_t> values_;  // The table's value for each bitset.
  std::size_t pitch_;

  // The current block.
  std::size_t begin_ = 0, end_ = 0, n_tasks_ = 0;
  std::vector<std::size_t> words_;  // Labels by tasks: the first word of those rows.
  std::uint64_t* bits_ = nullptr;   // Words by pitch_.
};

// Counts, as families, the pairs that have a column outside the ascending list `done`.
void count_other_pairs(const Rows& rows, std::span<const Coding> codings, Labels labels,
                       std::span<const double> weights, std::span<const std::size_t> done,
                       const PairTable& table, const Execution& execution) {
  const auto& levels = table.levels;
  std::vector<bool> is_done(levels.size());
  for (const std::size_t j : done) is_done[j] = true;
  std::vector<std::int32_t> members, ends;
  for (std::int32_t i = 0; i < std::ssize(levels); ++i) {
    for (std::int32_t j = i; j < std::ssize(levels) && levels[i] > 0; ++j) {
      if ((is_done[i] && is_done[j]) || levels[j] == 0) continue;
      members.push_back(i);
      if (j != i) members.push_back(j);
      ends.push_back(static_cast<std::int32_t>(members.size()));
    }
  }
  const Families families = {members, ends};
  std::vector<double> counts(labels.count * families.starts(levels).back());
  count_families(rows, codings, families, labels, weights, counts, execution);

  const double* count = counts.data();
  for (std::size_t f = 0; f < families.size(); ++f) {
    const std::size_t i = families[f].front(), j = families[f].back();
    for (std::size_t k = 0; k < labels.count; ++k) {
      for (std::size_t a = table.starts[i]; a < table.starts[i + 1]; ++a) {
        const std::size_t begin = i == j ? a : table.starts[j];
        const std::size_t end = i == j ? a + 1 : table.starts[j + 1];
        for (std::size_t b = begin; b < end; ++b) table.row(k, a)[b] += *count++;
      }
    }
  }
}

void mirror(const PairTable& table, std::size_t n_labels, const Execution& execution) {
  constexpr std::size_t kBand = 8;
  const std::size_t n = table.n_values(), n_bands = (n + kBand - 1) / kBand;
  parallel_for(n_labels * n_bands, 8.0 * n_labels * n * n, execution, [&](std::size_t task) {
    const std::size_t first = task % n_bands * kBand, end = std::min(n, first + kBand);
    double* square = table.row(task / n_bands, 0);
    for (std::size_t a = 0; a < end; ++a) {
      for (std::size_t b = std::max(first, a + 1); b < end; ++b) {
        square[b * n + a] = square[a * n + b];
      }
    }
  });
}

}  // namespace

void count_pairs(const Rows& rows, std::span<const Coding> codings, Labels labels,
                 std::span<const double> weights, std::span<double> out,
                 const Execution& execution) {
  require_labelled(rows, labels, weights);
  require_size("codings", codings.size(), rows.n_columns);
  PairTable table = {levels_of(codings), {0}, out.data()};
  std::vector<std::size_t> few_levels;
  for (std::size_t j = 0; j < codings.size(); ++j) {
    const std::size_t levels = table.levels[j];
    table.starts.push_back(table.starts.back() + levels);
    const bool is_small = levels * levels <= kernels<CountKernels>().most_bit_cells();
    if (weights.empty() && levels > 0 && is_small) few_levels.push_back(j);
  }
  require_size("size of the table", out.size(), labels.count * table.n_values() * table.n_values());
  if (!few_levels.empty()) BitCounter(rows, codings, labels, few_levels, table).run(execution);
  count_other_pairs(rows, codings, labels, weights, few_levels, table, execution);
  mirror(table, labels.count, execution);
}

}  // namespace bayesrule
