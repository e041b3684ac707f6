#include "model/fields.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

#include "bayesrule/error.hpp"

namespace bayesrule::internal {
namespace {

template <class T>
std::vector<T> copy_of(const Array& array) {
  std::vector<T> values(size_of(array));
  if (!values.empty()) std::memcpy(values.data(), array.data, values.size() * sizeof(T));
  return values;
}

}  // namespace

std::size_t size_of(const Array& array) {
  return std::reduce(array.shape.begin(), array.shape.end(), std::size_t{1}, std::multiplies());
}

Fields::Fields(const Arrays& arrays, std::string prefix)
    : arrays_(arrays), prefix_(std::move(prefix)) {}

Fields Fields::under(std::string_view folder) const {
  return Fields(arrays_, std::string(prefix_).append(folder).append("/"));
}

bool Fields::has(std::string_view name) const {
  return arrays_.contains(std::string(prefix_).append(name));
}

const Array& Fields::array(std::string_view name) const {
  const auto found = arrays_.find(std::string(prefix_).append(name));
  require(found != arrays_.end(), name, "is missing");
  return found->second;
}

const Array& Fields::array(std::string_view name, Type type, Shape shape) const {
  const Array& found = array(name);
  const auto fits = [](std::size_t wanted, std::size_t n) { return wanted == kAny || wanted == n; };
  require(found.type == type, name, "has the wrong type");
  require(std::ranges::equal(shape, found.shape, fits), name, "has the wrong shape");
  return found;
}

std::vector<double> Fields::reals(std::string_view name, Shape shape, Range range) const {
  using Limits = std::numeric_limits<double>;
  const double lowest = range == Range::finite     ? Limits::lowest()
                        : range == Range::positive ? Limits::denorm_min()
                                                   : -Limits::infinity();
  const double highest = range == Range::extended ? Limits::infinity() : Limits::max();
  auto values = copy_of<double>(array(name, Type::f64, shape));
  require(std::ranges::all_of(values, [&](double x) { return x >= lowest && x <= highest; }), name,
          "holds NaN or a value out of range");
  return values;
}

double Fields::real(std::string_view name, Range range) const { return reals(name, {}, range)[0]; }

std::vector<std::int32_t> Fields::indices(std::string_view name, Shape shape,
                                          std::size_t limit) const {
  const Array& stored = array(name, Type::i64, shape);
  std::vector<std::int32_t> values(size_of(stored));
  limit = std::min<std::size_t>(limit, INT32_MAX);
  std::uint64_t signs = 0;  // Negative for an index below 0, or beyond the limit.
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint64_t index;
    std::memcpy(&index, static_cast<const char*>(stored.data) + i * sizeof index, sizeof index);
    signs |= index | (limit - 1 - index);
    values[i] = static_cast<std::int32_t>(index);
  }
  require(signs >> 63 == 0, name, "holds an index out of range");
  return values;
}

std::string Fields::text(std::string_view name) const {
  const auto bytes = copy_of<char>(array(name, Type::u8, {kAny}));
  return {bytes.begin(), bytes.end()};
}

std::vector<std::string> Fields::texts(std::string_view name, std::size_t count) const {
  const std::string joined = text(name), ends_name = std::string(name) + "_ends";
  const auto ends = indices(ends_name, {count}, joined.size() + 1);
  require(std::ranges::is_sorted(ends), ends_name, "is not ascending");
  std::vector<std::string> pieces;
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    pieces.push_back(joined.substr(begin, end - begin));
    begin = end;
  }
  return pieces;
}

void Fields::require(bool condition, std::string_view name, std::string_view problem) const {
  if (condition) return;
  throw Error("model field '" + prefix_ + std::string(name) + "' " + std::string(problem));
}

}  // namespace bayesrule::internal
