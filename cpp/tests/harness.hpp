// A small test harness, so that the C++ tests need nothing but the compiler.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#define TEST(name)                                                   \
  void name();                                                       \
  const bool name##_is_listed = harness::add(__FILE__, #name, name); \
  void name()

#define CHECK(...) harness::check(static_cast<bool>(__VA_ARGS__), __LINE__, #__VA_ARGS__)

namespace harness {

bool add(std::string_view file, std::string_view name, void (*test)());
void check(bool holds, int line, std::string_view text);

// Whether the work throws a bayesrule::Error whose message holds the text.
bool refuses(std::string_view text, const std::function<void()>& work);

// Within `tolerance`, which is relative above 1. Equal infinities agree, and so do NaNs.
bool agree(std::span<const double> actual, std::span<const double> expected, double tolerance);

// The bytes that the work takes from operator new, freed or not.
std::size_t bytes_allocated(const std::function<void()>& work);

// Printed with a failure, to tell which round of a loop it was in.
inline std::string context;

}  // namespace harness
