// Usage: bayesrule_tests [FILE], which runs the tests of one source file or of all.
#include "harness.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <new>
#include <vector>

#include "bayesrule/error.hpp"

namespace harness {
namespace {

struct Test {
  std::string_view file, name;
  void (*run)();
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

std::atomic<std::size_t> allocated = 0;

}  // namespace

bool add(std::string_view file, std::string_view name, void (*test)()) {
  tests().push_back({file, name, test});
  return true;
}

void check(bool holds, int line, std::string_view text) {
  if (!holds) throw std::logic_error("line " + std::to_string(line) + ": " + std::string(text));
}

bool refuses(std::string_view text, const std::function<void()>& work) {
  try {
    work();
  } catch (const bayesrule::Error& error) {
    return std::string_view(error.what()).find(text) != text.npos;
  }
  return false;
}

bool agree(std::span<const double> actual, std::span<const double> expected, double tolerance) {
  return std::ranges::equal(actual, expected, [=](double a, double b) {
    if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
  });
}

std::size_t bytes_allocated(const std::function<void()>& work) {
  const std::size_t before = allocated;
  work();
  return allocated - before;
}

}  // namespace harness

// Counting replacements. The aligned forms, which hold the library's scratch, use an oversized
// block whose address is kept just before the aligned one, since Windows has no aligned_alloc.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  harness::allocated += size;
  return std::malloc(size);
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  if (void* block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept { std::free(block); }

void* operator new[](std::size_t size, std::align_val_t alignment) {
  const auto step = static_cast<std::size_t>(alignment);
  auto* block = static_cast<char*>(operator new(size + step));
  char* aligned = block + step - reinterpret_cast<std::uintptr_t>(block) % step;
  reinterpret_cast<void**>(aligned)[-1] = block;
  return aligned;
}

void operator delete[](void* aligned, std::align_val_t) noexcept {
  if (aligned) operator delete(static_cast<void**>(aligned)[-1]);
}

int main(int argc, char** argv) {
  int n_run = 0, n_failed = 0;
  for (const auto& [file, name, run] : harness::tests()) {
    if (argc > 1 && !file.ends_with(argv[1])) continue;
    ++n_run;
    harness::context.clear();
    try {
      run();
    } catch (const std::exception& error) {
      ++n_failed;
      std::cerr << "FAILED " << name << ' ' << harness::context << ": " << error.what() << '\n';
    }
  }
  std::cout << n_run << " tests, " << n_failed << " failed\n";
  return n_run == 0 || n_failed > 0;
}
