#include "bayesrule/distinct.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

#include "kernels/counts.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace bayesrule {
namespace {

using namespace internal;

constexpr std::int32_t kLowest = -128, kWindow = 65536 - kLowest;

// The values met in one column.
struct Seen {
  // `weights` is null where all are positive.
  void add(const double* x, const double* weights, std::size_t n) {
    if (any_other) return;
    const std::size_t whole = n / kPadding * kPadding;
    if (!weights && all_small) all_small = kernels<CountKernels>().mark_small(x, whole, &small);
    const std::size_t done = !weights && all_small ? whole : 0;
    if (done == n) return;
    Scratch scratch;
    auto* codes = scratch.take<std::int32_t>(padded(n));
    kernels<TransferKernels>().encode(x + done, padded(n - done), kLowest, kWindow, codes);
    add_codes(x + done, codes, weights, n - done);
  }

  void add_codes(const double* x, const std::int32_t* codes, const double* weights, std::size_t n) {
    std::int32_t highest = 0;
    for (std::size_t row = 0; row < n; ++row) highest = std::max(highest, codes[row]);
    if (highest < kWindow && !weights) {
      if (marks.size() <= static_cast<std::size_t>(highest)) marks.resize(highest + 1);
      Mark* const mark = marks.data();
      for (std::size_t row = 0; row < n; ++row) mark[codes[row]] = Mark::seen;
      return;
    }
    for (std::size_t row = 0; row < n; ++row) {
      if (weights && weights[row] == 0) continue;
      if (codes[row] < kWindow)
        mark(codes[row]);
      else
        any_other |= !std::isnan(x[row]);
    }
  }

  void merge(const Seen& other) {
    any_other |= other.any_other;
    for (std::uint64_t bits = other.small; bits; bits &= bits - 1) {
      mark(std::countr_zero(bits) - 1 - kLowest);
    }
    for (std::size_t code = 0; code < other.marks.size(); ++code) {
      if (other.marks[code] == Mark::seen) mark(code);
    }
  }

  void mark(std::size_t code) {
    if (marks.size() <= code) marks.resize(code + 1);
    marks[code] = Mark::seen;
  }

  // Not a char, whose stores could alias anything and would force reloads.
  enum class Mark : std::uint8_t { unseen, seen };
  std::vector<Mark> marks;  // by value - kLowest
  std::uint64_t small = 0;  // by value + 1, until a merge
  bool all_small = true, any_other = false;
};

// Items of any one size, numbered as they turn up. kWords says that they are 8 bytes long.
template <bool kWords>
class Numbering {
 public:
  explicit Numbering(const Items& items) : items_(items) { grow(); }

  std::int32_t number(std::size_t row) {
    const char* const item = at(row);
    __builtin_prefetch(at(row + 32));  // A column of a matrix has each item on its own cache line.
    const std::uint64_t key = hash(item);
    for (std::size_t s = key >> shift_;; s = (s + 1) & (slots_.size() - 1)) {
      const Slot slot = slots_[s];
      if (slot.number < 0) return insert(s, key, row);
      // The hash of one word is a bijection.
      if (slot.key == key && (kWords || !std::memcmp(item, at(firsts[slot.number]), items_.size))) {
        return slot.number;
      }
    }
  }

  std::vector<std::int64_t> firsts;

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::int32_t number = -1;
  };

  const char* at(std::size_t row) const {
    return static_cast<const char*>(items_.data) + static_cast<std::ptrdiff_t>(row) * items_.stride;
  }

  std::uint64_t hash(const char* item) const {
    const std::size_t size = kWords ? 8 : items_.size;
    std::uint64_t key = 0, word = 0;
    const auto mix = [&] {
      key = (key ^ word) * 0x9e3779b97f4a7c15;
      key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
    };
    std::size_t done = 0;
    for (; done + 8 <= size; done += 8, mix()) std::memcpy(&word, item + done, 8);
    if (done == size) return key;
    for (word = 0; done < size; ++done) word = word << 8 | static_cast<std::uint8_t>(item[done]);
    mix();
    return key;
  }

  std::int32_t insert(std::size_t s, std::uint64_t key, std::size_t row) {
    require(firsts.size() < INT32_MAX, "a column has too many distinct values");
    const auto number = static_cast<std::int32_t>(firsts.size());
    slots_[s] = {key, number};
    firsts.push_back(static_cast<std::int64_t>(row));
    // A small table is kept nearly empty, since each collision is a mispredicted branch.
    if (firsts.size() * (slots_.size() < 4096 ? 32 : 2) > slots_.size()) grow();
    return number;
  }

  void grow() {
    shift_ -= 2;
    for (const Slot slot :
         std::exchange(slots_, std::vector<Slot>(std::size_t{1} << (64 - shift_)))) {
      if (slot.number < 0) continue;
      std::size_t s = slot.key >> shift_;
      while (slots_[s].number >= 0) s = (s + 1) & (slots_.size() - 1);
      slots_[s] = slot;
    }
  }

  const Items items_;
  std::vector<Slot> slots_;
  int shift_ = 58;
};

template <bool kWords>
std::vector<std::int64_t> number_all(const Items& items, std::span<std::int32_t> codes,
                                     const Execution& execution) {
  constexpr std::size_t kStep = 1 << 16;
  Numbering<kWords> numbering(items);
  // With no work declared, the loop is serial and only watches for cancellation.
  parallel_for((codes.size() + kStep - 1) / kStep, 0, execution, [&](std::size_t task) {
    const std::size_t end = std::min(codes.size(), (task + 1) * kStep);
    for (std::size_t row = task * kStep; row < end; ++row) codes[row] = numbering.number(row);
  });
  return std::move(numbering.firsts);
}

}  // namespace

std::vector<std::int64_t> number_items(const Items& items, std::span<std::int32_t> codes,
                                       const Execution& execution) {
  return (items.size == 8 ? number_all<true> : number_all<false>)(items, codes, execution);
}

std::vector<std::optional<std::vector<std::int64_t>>> distinct_integers(
    const Rows& rows, std::span<const double> weights, const Execution& execution) {
  if (!weights.empty()) require_size("weights", weights.size(), rows.n_rows);
  const std::size_t d = rows.n_columns;
  const Shards shards(rows.n_rows, 16384, 0);
  std::vector<Seen> all(d);
  std::mutex mutex;
  parallel_for(
      shards.count, static_cast<double>(16 * rows.n_rows * d), execution, [&](std::size_t shard) {
        std::vector<Seen> own(d);
        for_each_tile(
            rows, {}, shards.begin(shard), shards.end(shard), tile_rows_for(d, 64),
            [&](const Tile& tile) {
              const auto gains =
                  weights.empty() ? weights : weights.subspan(tile.first_row(), tile.n_rows());
              const bool any_zero = std::ranges::find(gains, 0.0) != gains.end();
              for (std::size_t j = 0; j < d; ++j) {
                own[j].add(tile.cells()[j], any_zero ? gains.data() : nullptr, tile.n_rows());
              }
            });
        const std::lock_guard lock(mutex);
        for (std::size_t j = 0; j < d; ++j) all[j].merge(own[j]);
      });

  std::vector<std::optional<std::vector<std::int64_t>>> values(d);
  for (std::size_t j = 0; j < d; ++j) {
    if (all[j].any_other) continue;
    values[j].emplace();
    for (std::size_t code = 0; code < all[j].marks.size(); ++code) {
      if (all[j].marks[code] == Seen::Mark::seen)
        values[j]->push_back(static_cast<std::int64_t>(code) + kLowest);
    }
  }
  return values;
}

}  // namespace bayesrule
