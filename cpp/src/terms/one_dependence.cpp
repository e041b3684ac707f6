// The weighted mean, over parents, of the product of every column's entry given that parent.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "model/term.hpp"
#include "runtime/dispatch.hpp"
#include "tables/class_table.hpp"

namespace bayesrule::internal {
namespace {

// The most that multiplying by one of these numbers, other than zero, can move a binary exponent.
// Throws unless they are all finite and not negative.
int widest_exponent(const Fields& fields, std::string_view name, const Array& array) {
  const std::size_t n = size_of(array);
  // Such doubles are in the order of their bits. Less 1, zero wraps round to the top.
  std::uint64_t least = UINT64_MAX, most = 0;
  for (std::size_t i = 0; i < n; ++i) {
    std::uint64_t bits;
    std::memcpy(&bits, static_cast<const char*>(array.data) + i * sizeof bits, sizeof bits);
    least = std::min(least, bits - 1);
    most = std::max(most, bits);
  }
  fields.require(most >> 52 < 2046, name, "holds NaN or a value out of range");
  return std::max({1, 1023 - static_cast<int>(least >> 52), static_cast<int>(most >> 52) - 1022});
}

// The table has a slab for each value as the parent, and a last one for rows with no parent. A slab
// has an entry for each value as the child, and a last one of ones for missing children.
class OneDependenceTerm final : public Term {
 public:
  explicit OneDependenceTerm(const TermSource& source) : Term(source, Reads::codes) {
    const Fields& fields = source.fields;
    for (const std::size_t j : columns) {
      starts_.push_back(starts_.back() + source.schema.codings[j].levels);
    }
    const std::size_t n = n_values(), n_classes = classes.size();
    weights_ = fields.reals("parent_weights", {n});
    const auto is_share = [](double w) { return w == 0 || (w >= 0x1p-64 && w <= 1); };
    fields.require(std::ranges::all_of(weights_, is_share), "parent_weights",
                   "holds a value out of range");
    shares_ = weights_;
    shares_.push_back(0);
    weights_.push_back(1);

    const Array& given = fields.array("conditionals", Type::f64, {n_classes, n, n});
    const Array& naive = fields.array("fallback", Type::f64, {n_classes, n});
    constexpr int kSafeExponent = 950;
    const int widest = std::max(widest_exponent(fields, "conditionals", given),
                                widest_exponent(fields, "fallback", naive));
    safe_run_ = std::max(1, kSafeExponent / widest);

    table_ = ClassTable((n + 1) * (n + 1), n_classes);
    for (std::size_t a = 0; a < n; ++a) {
      const auto* slab = static_cast<const char*>(given.data) + a * n * sizeof(double);
      table_.copy(a * (n + 1), n, slab, n * n);
    }
    table_.copy(n * (n + 1), n, naive.data, n);
    for (std::size_t a = 0; a <= n; ++a) table_.fill(a * (n + 1) + n, 1);
  }

  void score(const Tile& tile, const Request&, Panel out) const override {
    const auto& kernel = kernels<LookupKernels>();
    const std::size_t n = tile.n_rows(), d = columns.size(), size = table_.results_size(out.width);
    Scratch scratch;
    auto* values = scratch.take<std::uint32_t>(n);
    auto* rows = scratch.take<std::uint32_t>(n);
    auto* places = scratch.take<std::uint32_t>(n * d);
    read_places(tile, places);
    const auto filled = [&](std::size_t count, double value) {
      double* line = scratch.take<double>(count);
      std::fill_n(line, count, value);
      return line;
    };
    double *totals = filled(size, 0), *exponents = filled(size, d > safe_run_ ? kNoExponent : 0);
    double *shares = filled(out.width, 0), *zeros = filled(out.width, 0);

    const auto add_parent = [&](std::size_t first_slab, std::size_t n_slabs, std::size_t count) {
      // Fetching whole slabs ahead pays where the rows read most of their cache lines.
      const std::size_t bytes = (n_values() + 1) * table_.width() * sizeof(double);
      const std::size_t each = n_slabs * bytes / std::max<std::size_t>(count, 1);
      const ParentRows parent = {count,
                                 rows,
                                 values,
                                 n_values() + 1,
                                 weights_.data(),
                                 (first_slab + 1) * bytes,
                                 each <= 32 * d ? each : 0};
      for (std::size_t g = 0; g < table_.n_groups(); ++g) {
        kernel.add_products(table_.group(g), parent, {places, d, safe_run_},
                            table_.results(totals, g), table_.results(exponents, g).data);
      }
    };
    for (std::size_t j = 0; j < d; ++j) {
      read_values(tile, j, 0, {values, n});
      for (std::size_t row = 0; row < n; ++row) shares[row] += shares_[values[row]];
      add_parent(starts_[j], starts_[j + 1] - starts_[j], eligible_rows(j, {values, n}, rows));
    }
    std::size_t n_orphans = 0;
    for (std::uint32_t row = 0; row < n; ++row) {
      if (shares[row] > 0) continue;
      rows[n_orphans++] = row;
      values[row] = n_values();
      shares[row] = 1;
    }
    add_parent(n_values(), 0, n_orphans);

    kernel.scaled_log(totals, exponents, out.width * table_.pitch());
    kernel.scaled_log(shares, zeros, out.width);
    table_.write(totals, out);
    for (std::size_t k = 0; k < out.count; ++k) {
      for (std::size_t row = 0; row < n; ++row) out[k][row] -= shares[row];
    }
  }

  double work_per_row() const override {
    return 8.0 * static_cast<double>(columns.size() * (columns.size() + 8) * table_.n_groups());
  }

  // An entry is reused by the rows of a tile that share both its values.
  std::size_t least_tile_rows() const override {
    return 32 * std::clamp<std::size_t>(4096 / (columns.size() + table_.pitch() / 4 + 1), 1, 32);
  }

 private:
  std::size_t n_values() const { return starts_.back(); }

  // Column j's value in each row from `first` on; n_values() where it is missing.
  void read_values(const Tile& tile, std::size_t j, std::size_t first,
                   std::span<std::uint32_t> values) const {
    const std::int32_t* codes = tile.codes(columns[j]) + first;
    const std::int32_t start = starts_[j], end = starts_[j + 1], missing = n_values();
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = start + codes[i] < end ? start + codes[i] : missing;
    }
  }

  // Rows by columns: where each child's entry lies in a slab.
  void read_places(const Tile& tile, std::uint32_t* places) const {
    constexpr std::size_t kRows = 64;
    const std::size_t d = columns.size(), width = table_.width();
    std::uint32_t values[kRows];
    for (std::size_t first = 0; first < tile.n_rows(); first += kRows) {
      const std::size_t n = std::min(kRows, tile.n_rows() - first);
      for (std::size_t j = 0; j < d; ++j) {
        read_values(tile, j, first, {values, n});
        for (std::size_t i = 0; i < n; ++i) places[(first + i) * d + j] = values[i] * width;
      }
    }
  }

  // Lists the rows in which column j can be the parent. Where values repeat, the list is in their
  // order, which keeps one slab at a time in the cache.
  std::size_t eligible_rows(std::size_t j, std::span<const std::uint32_t> values,
                            std::uint32_t* rows) const {
    const auto is_eligible = [&](std::size_t value) { return shares_[value] > 0; };
    const std::size_t start = starts_[j], levels = starts_[j + 1] - start;
    std::uint32_t count = 0;
    if (values.size() < 4 * levels) {
      for (std::uint32_t row = 0; row < values.size(); ++row) {
        if (is_eligible(values[row])) rows[count++] = row;
      }
      return count;
    }
    Scratch scratch;
    auto* next = scratch.take<std::uint32_t>(levels + 1);
    const auto code = [&](std::size_t value) { return std::min(value - start, levels); };
    std::fill_n(next, levels + 1, 0);
    for (const std::uint32_t value : values) ++next[code(value)];
    auto unused = static_cast<std::uint32_t>(values.size());  // The other rows go to the end.
    for (std::size_t v = 0; v <= levels; ++v) {
      const std::uint32_t rows_of_value = next[v];
      const bool wanted = v < levels && is_eligible(start + v);
      next[v] = wanted ? std::exchange(count, count + rows_of_value) : unused -= rows_of_value;
    }
    for (std::uint32_t row = 0; row < values.size(); ++row) rows[next[code(values[row])]++] = row;
    return count;
  }

  std::vector<std::size_t> starts_ = {0};  // Each column's first value, then the number of values.
  std::vector<double> weights_, shares_;   // By slab. The last has weight 1 and share 0.
  std::size_t safe_run_;
  ClassTable table_;
};

}  // namespace

std::unique_ptr<Term> read_one_dependence_term(const TermSource& source) {
  return std::make_unique<OneDependenceTerm>(source);
}

}  // namespace bayesrule::internal
