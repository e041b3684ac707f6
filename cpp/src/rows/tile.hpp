// A few of the caller's rows at a time: converted, transposed, checked and coded.
#pragma once

#include <optional>
#include <span>

#include "bayesrule/rows.hpp"
#include "kernels/transfer.hpp"
#include "rows/stored_cells.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule::internal {

constexpr std::size_t padded(std::size_t n_rows) {
  return (n_rows + kPadding - 1) / kPadding * kPadding;
}

// An uninitialised panel with room for n_rows.
Panel new_panel(Scratch& scratch, std::size_t count, std::size_t n_rows);

// The rows per tile that keep this many lines in the first-level cache, but at least `least`.
std::size_t tile_rows_for(std::size_t lines, std::size_t least);

class Tile {
 public:
  // `codings` is empty where every column is a number. All arguments must outlive the tile.
  Tile(const Rows& source, std::span<const Coding> codings, std::size_t capacity, Scratch& scratch);

  void load(RowSet rows);

  const Rows& source() const { return source_; }
  std::size_t first_row() const { return rows_.first; }
  std::size_t n_rows() const { return rows_.count; }

  // A line for each column, padded with zeros.
  Panel cells() const {
    require(!stored_, "this model does not take sparse rows");
    return cells_;
  }

  // Where the tile after next starts, if it is a run of doubles; otherwise null. A kernel with
  // little arithmetic fetches that while it works, which overlaps the two.
  const char* upcoming() const;

  // What a tile of sparse rows has in place of cells(); otherwise null.
  const StoredCells* stored() const { return stored_ ? &*stored_ : nullptr; }

  // The codes of a categorical or binned column, padding included: 0 to levels - 1, or `levels`
  // where the cell is missing or unseen. Lines are cells().pitch apart.
  const std::int32_t* codes(std::size_t column) const { return codes_ + column * cells_.pitch; }

  // The rows with a cell that is NaN, infinite or too large to square, ascending.
  std::span<const std::uint32_t> irregular() const { return {irregular_, n_irregular_}; }

  bool is_known(std::size_t row, std::size_t column) const;

  // The row's first cell whose magnitude is at least `limit`.
  std::optional<std::size_t> first_beyond(std::size_t row, double limit) const;

 private:
  void encode(std::size_t column);

  const Rows& source_;
  std::span<const Coding> codings_;
  RowSet rows_ = {};
  Panel cells_;
  std::optional<StoredCells> stored_;
  std::int32_t* codes_;
  std::uint32_t* irregular_;
  std::size_t n_irregular_ = 0;
};

// Calls visit(tile) on the rows from begin to end, in order, on this thread.
template <class Visit>
void for_each_tile(const Rows& rows, std::span<const Coding> codings, std::size_t begin,
                   std::size_t end, std::size_t tile_rows, Visit visit) {
  Scratch scratch;
  Tile tile(rows, codings, end - begin < tile_rows ? end - begin : tile_rows, scratch);
  for (std::size_t first = begin; first < end; first += tile_rows) {
    if (first != begin) check_cancelled();
    tile.load({first, end - first < tile_rows ? end - first : tile_rows});
    visit(tile);
  }
}

// Calls visit(tile) on all the rows, in any order and on several threads.
template <class Visit>
void for_each_tile(const Rows& rows, std::span<const Coding> codings, std::size_t tile_rows,
                   double work_per_row, const Execution& execution, Visit visit) {
  const std::size_t n = rows.n_rows, n_tiles = (n + tile_rows - 1) / tile_rows;
  const double work_per_tile = work_per_row * static_cast<double>(n < tile_rows ? n : tile_rows);
  for_each_run(n_tiles, work_per_tile, execution, [&](std::size_t first, std::size_t last) {
    for_each_tile(rows, codings, first * tile_rows, last == n_tiles ? n : last * tile_rows,
                  tile_rows, visit);
  });
}

}  // namespace bayesrule::internal
