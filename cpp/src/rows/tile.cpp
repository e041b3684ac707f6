#include "rows/tile.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/lookups.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace bayesrule::internal {

Panel new_panel(Scratch& scratch, std::size_t count, std::size_t n_rows) {
  // An odd number of cache lines between lines spreads them over all of the cache's sets.
  const std::size_t width = padded(n_rows), pitch = width | kPadding;
  return {scratch.take<double>(count * pitch), count, width, pitch};
}

std::size_t tile_rows_for(std::size_t lines, std::size_t least) {
  constexpr std::size_t kCachedCells = 3072, kStep = 32, kMostRows = 256;
  const std::size_t fitting = kCachedCells / std::max<std::size_t>(lines, 1) / kStep * kStep;
  return std::max(least, std::clamp(fitting, kStep, kMostRows));
}

Tile::Tile(const Rows& source, std::span<const Coding> codings, std::size_t capacity,
           Scratch& scratch)
    : source_(source),
      codings_(codings),
      cells_(new_panel(scratch, source.sparse ? 0 : source.n_columns, capacity)),
      codes_(scratch.take<std::int32_t>(codings.size() * cells_.pitch)),
      irregular_(scratch.take<std::uint32_t>(cells_.width)) {
  if (source.sparse) stored_.emplace(*source.sparse, source.n_columns);
  require(!source.sparse || codings.empty(), "this model does not take sparse rows");
  if (!codings.empty()) require_size("columns", source.n_columns, codings.size());
  if (!source.recodings.empty()) require_size("recodings", source.recodings.size(), cells_.count);
}

void Tile::load(RowSet rows) {
  const auto& transfer = kernels<TransferKernels>();
  rows_ = rows;
  cells_.width = padded(rows.count);
  if (stored_) {
    n_irregular_ = stored_->load(rows, irregular_);
    return;
  }
  bool is_regular = !source_.columns.empty() || transfer.read(source_.first, source_.column_stride,
                                                              source_.n_rows, rows, cells_);
  for (std::size_t j = 0; j < source_.columns.size(); ++j) {
    const Panel line = {cells_[j], 1, cells_.width, cells_.pitch};
    is_regular &= transfer.read(source_.columns[j], 0, source_.n_rows, rows, line);
  }
  n_irregular_ = is_regular ? 0 : transfer.find_irregular(cells_, irregular_);
  for (std::size_t j = 0; j < codings_.size(); ++j) {
    if (codings_[j].kind != Coding::number) encode(j);
  }
}

const char* Tile::upcoming() const {
  const Column first = source_.first;
  const std::size_t row = rows_.first + 2 * rows_.count, size = cells_.count * sizeof(double);
  const bool is_run = first.data && first.type == Type::f64 && !rows_.indices &&
                      first.stride == static_cast<std::ptrdiff_t>(size);
  return is_run && row < source_.n_rows ? static_cast<const char*>(first.data) + row * size
                                        : nullptr;
}

void Tile::encode(std::size_t column) {
  const auto& transfer = kernels<TransferKernels>();
  const Coding& coding = codings_[column];
  std::int32_t* codes = codes_ + column * cells_.pitch;
  if (coding.kind == Coding::binned) {
    return transfer.bin(cells_[column], cells_.width, coding.cuts.data(), coding.cuts.size(),
                        codes);
  }
  const auto [first, table] = source_.recodings.empty() ? Recoding{} : source_.recodings[column];
  const auto size = table.empty() ? coding.levels : static_cast<std::int32_t>(table.size());
  transfer.encode(cells_[column], cells_.width, static_cast<double>(first), size, codes);
  if (table.empty()) return;
  kernels<LookupKernels>().recode(table.data(), size, coding.levels, cells_.width, codes);
}

bool Tile::is_known(std::size_t row, std::size_t column) const {
  if (stored_) return stored_->is_known(row, column);
  if (codings_.empty() || codings_[column].kind == Coding::number) {
    return !std::isnan(cells_[column][row]);
  }
  return codes(column)[row] != codings_[column].levels;
}

std::optional<std::size_t> Tile::first_beyond(std::size_t row, double limit) const {
  if (stored_) return stored_->first_beyond(row, limit);
  for (std::size_t j = 0; j < cells_.count; ++j) {
    if (std::abs(cells_[j][row]) >= limit) return j;
  }
  return std::nullopt;
}

}  // namespace bayesrule::internal
