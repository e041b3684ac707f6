#include "tables/lookups.hpp"

#include <algorithm>

#include "runtime/dispatch.hpp"

namespace bayesrule::internal {

Lookups::Lookups(const TermSource& source, std::span<const std::int32_t> columns,
                 std::size_t n_classes)
    : members_(source.fields.indices("members", {Fields::kAny}, columns.size())),
      ends_(source.fields.indices("member_ends", {Fields::kAny}, members_.size() + 1)) {
  std::vector<std::int32_t> own_levels;
  for (const std::size_t j : columns) own_levels.push_back(source.schema.codings[j].levels);
  const auto cells = families().starts(own_levels);
  for (std::int32_t& member : members_) {
    levels_.push_back(own_levels[member]);
    member = columns[member];
  }
  const auto values = source.fields.reals("log_probabilities", {Fields::kAny}, Range::logarithm);
  source.fields.require(values.size() % n_classes == 0 && values.size() / n_classes == cells.back(),
                        "log_probabilities", "has the wrong shape");
  table_ = ClassTable(cells.back() + ends_.size(), n_classes);
  for (std::size_t f = 0; f < ends_.size(); ++f) {
    const std::size_t size = cells[f + 1] - cells[f];
    starts_.push_back(cells[f] + f);
    table_.copy(starts_[f], size, values.data() + cells[f] * n_classes, size);
    table_.fill(starts_[f] + size, 0);
  }
}

double Lookups::work_per_row() const {
  return static_cast<double>(2 * members_.size() + 8 * ends_.size() * table_.n_groups());
}

void Lookups::score(const Tile& tile, Panel out) const {
  const auto& kernel = kernels<LookupKernels>();
  Scratch scratch;
  const auto** lines = scratch.take<const std::int32_t*>(ends_.size());
  for (std::size_t f = 0; f < ends_.size(); ++f) {
    const auto family = families()[f];
    lines[f] = tile.codes(family[0]);
    if (family.size() == 1) continue;
    auto* cells = scratch.take<std::int32_t>(out.width);
    const auto levels = Families{levels_, ends_}[f];
    std::int32_t size = levels[0];
    for (std::size_t i = 1; i < family.size(); ++i) {
      kernel.extend(lines[f], size, tile.codes(family[i]), levels[i], out.width, cells);
      lines[f] = cells;
      size *= levels[i];
    }
  }
  double* sums = scratch.take<double>(table_.results_size(out.width));
  for (std::size_t g = 0; g < table_.n_groups(); ++g) {
    kernel.sum(table_.group(g), starts_.data(), lines, ends_.size(), out.width,
               table_.results(sums, g));
  }
  table_.write(sums, out);
}

}  // namespace bayesrule::internal
