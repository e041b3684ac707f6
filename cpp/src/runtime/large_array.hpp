// Uninitialised memory for arrays the size of the training data, or of a large table.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace bayesrule::internal {

// Aligned to a cache line. Large ones ask for huge pages, which are far cheaper to touch first
// and to read at random.
template <class T>
class LargeArray {
 public:
  LargeArray() = default;

  explicit LargeArray(std::size_t count) {
    constexpr std::size_t kLine = 64, kHugePage = std::size_t{2} << 20;
    const std::size_t alignment = count * sizeof(T) < kHugePage ? kLine : kHugePage;
    const std::size_t bytes = (count * sizeof(T) + alignment - 1) / alignment * alignment;
    const Release release = {std::align_val_t{alignment}};
    data_ = {static_cast<T*>(::operator new(bytes, release.alignment)), release};
#ifdef MADV_HUGEPAGE
    if (alignment == kHugePage) madvise(data(), bytes, MADV_HUGEPAGE);
#endif
  }

  T* data() const { return data_.get(); }
  T& operator[](std::size_t i) const { return data()[i]; }

 private:
  struct Release {
    void operator()(T* data) const { ::operator delete(data, alignment); }
    std::align_val_t alignment;
  };

  std::unique_ptr<T, Release> data_ = {nullptr, Release{}};
};

}  // namespace bayesrule::internal
