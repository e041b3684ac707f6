// Working memory for the current thread, so that repeated calls allocate nothing.
#pragma once

#include <cstddef>

namespace bayesrule::internal {

// Memory taken from a Scratch is uninitialised, aligned to 64 bytes, and lives as long as the
// Scratch does. Scratches nest like the stack: take only from the newest one.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // Always inlined, so that kernels can call it without exporting a copy built for their CPU.
  template <class T>
  [[gnu::always_inline]] T* take(std::size_t count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }

 private:
  struct Arena;
  void* take_bytes(std::size_t bytes);

  Arena& arena_;
  std::size_t block_;
  std::size_t used_;
};

}  // namespace bayesrule::internal
