#include "tables/class_table.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/transfer.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {

ClassTable::ClassTable(std::size_t n_entries, std::size_t n_classes)
    : n_entries_(n_entries),
      n_classes_(n_classes),
      width_(n_classes <= 2   ? 2
             : n_classes <= 4 ? 4
                              : 8),
      n_groups_((n_classes + width_ - 1) / width_),
      data_(n_entries * pitch()) {}

void ClassTable::copy(std::size_t first, std::size_t count, const void* values,
                      std::size_t class_step) {
  constexpr std::size_t kStep = 64;
  alignas(64) double lines[kPadding * kStep];
  const auto& transfer = kernels<TransferKernels>();
  for (std::size_t g = 0; g < n_groups_; ++g) {
    for (std::size_t done = 0; done < count; done += kStep) {
      const std::size_t n = std::min(kStep, count - done);
      for (std::size_t lane = 0; lane < width_; ++lane) {
        // Spare lanes repeat the last class, so that they too hold ordinary numbers.
        const std::size_t at = std::min(g * width_ + lane, n_classes_ - 1) * class_step + done;
        std::memcpy(lines + lane * kStep, static_cast<const char*>(values) + at * sizeof(double),
                    n * sizeof(double));
      }
      transfer.write({lines, width_, kStep, kStep}, n,
                     data_.data() + (g * n_entries_ + first + done) * width_);
    }
  }
}

void ClassTable::fill(std::size_t entry, double value) { copy(entry, 1, &value, 0); }

bool ClassTable::is_finite() const {
  const std::size_t size = n_entries_ * pitch();
  std::uint64_t carries = 0;  // Adding 1 to an exponent of all ones carries into the sign.
  for (std::size_t i = 0; i < size; ++i) {
    carries |= (std::bit_cast<std::uint64_t>(data_[i]) << 1 >> 1) + (std::uint64_t{1} << 52);
  }
  return carries >> 63 == 0;
}

void ClassTable::write(const double* all, Panel out) const {
  const auto stride = static_cast<std::ptrdiff_t>(pitch() * sizeof(double));
  // The reader may overrun the last row by a vector, for which `results_size` leaves room.
  kernels<TransferKernels>().read({all, Type::f64, stride}, sizeof(double), out.width + kPadding,
                                  {0, out.width}, out);
}

}  // namespace bayesrule::internal
