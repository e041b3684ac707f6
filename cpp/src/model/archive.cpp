#include "model/archive.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <fstream>
#include <string_view>

#include "model/fields.hpp"
#include "runtime/require.hpp"

namespace bayesrule::internal {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

// In the order of Type. The last character is the size in bytes.
constexpr std::array<std::string_view, 10> kDescriptors = {"<f8", "<f4", "|i1", "<i2", "<i4",
                                                           "<i8", "|u1", "<u2", "<u4", "<u8"};
constexpr std::size_t kMostDimensions = 32;

// Reads one .npy member, whose header must be spelt as NumPy spells it.
class NpyReader {
 public:
  NpyReader(std::string_view name, std::string_view bytes) : name_(name), rest_(bytes) {}

  Array read() {
    expect(std::string_view("\x93NUMPY\x01\x00", 8));
    check(rest_.size() >= 2, "has a malformed header");
    const std::size_t length = little_endian(rest_.substr(0, 2));
    check(length <= rest_.size() - 2, "has a malformed header");
    const std::string_view data = rest_.substr(2 + length);
    rest_ = rest_.substr(2, length);

    expect("{'descr': '");
    const auto found = std::ranges::find(kDescriptors, rest_.substr(0, 3));
    check(found != kDescriptors.end() && accept(*found) && accept("', "),
          "is not of a little-endian integer or real type");
    check(accept("'fortran_order': False, "), "is not in C order");
    Array array = {data.data(), static_cast<Type>(found - kDescriptors.begin()), shape()};
    check(rest_.find_first_not_of(" \n") == rest_.npos, "has a malformed header");
    check(bytes_of(array.shape, found->back() - '0') == data.size(), "does not match its shape");
    return array;
  }

 private:
  std::vector<std::size_t> shape() {
    std::vector<std::size_t> lengths;
    expect("'shape': (");
    while (!accept("), }")) {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), lengths.emplace_back());
      check(error == std::errc() && lengths.size() <= kMostDimensions, "has a malformed header");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      if (accept(",")) accept(" ");
    }
    return lengths;
  }

  // Even in an empty array, the other lengths must have a product that fits.
  std::size_t bytes_of(std::span<const std::size_t> lengths, std::ptrdiff_t size) const {
    bool empty = false;
    for (const std::size_t length : lengths) {
      empty |= length == 0;
      check(length == 0 || !__builtin_mul_overflow(size, length, &size), "is too large");
    }
    return empty ? 0 : static_cast<std::size_t>(size);
  }

  bool accept(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  void expect(std::string_view text) { check(accept(text), "has a malformed header"); }

  void check(bool condition, const char* problem) const {
    if (!condition) throw Error("model field '" + std::string(name_) + "' " + problem);
  }

  std::string_view name_, rest_;
};

// Comes first, because a later format may hold what the other checks would call damage.
void check_version(std::span<const ZipMember> members) {
  const auto found = std::ranges::find(members, "format_version.npy", &ZipMember::name);
  require(found != members.end(), "not a bayesrule model file: it has no format_version");
  const Arrays only = {{"format_version", NpyReader("format_version", found->bytes).read()}};
  const Fields fields(only);
  const std::size_t version = fields.indices("format_version", {})[0];
  fields.require(version > 0, "format_version", "is not positive");
  if (version <= kFormatVersion) return;
  throw Error("the file has format version " + std::to_string(version) +
              " and this release reads up to " + std::to_string(kFormatVersion) +
              ": upgrade bayesrule");
}

}  // namespace

std::vector<std::byte> read_file(const std::filesystem::path& path) {
  std::error_code failure;
  const bool is_regular = std::filesystem::is_regular_file(path, failure);
  if (!is_regular) throw Error(failure ? failure.message() : "not a regular file");
  // Measured once it is open, because a save may replace the path at any moment.
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  require(file.good(), "the file cannot be opened");
  std::vector<std::byte> bytes(static_cast<std::size_t>(file.tellg()));
  file.seekg(0).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  require(file.good(), "the file cannot be read");
  return bytes;
}

Arrays read_archive(std::span<const std::byte> bytes) {
  const auto members = read_zip({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  for (const auto& [name, content, crc] : members) {
    if (crc32(content) == crc) continue;
    throw Error("the file is damaged: bad CRC for '" + std::string(name) + "'");
  }
  return read_arrays(members);
}

Arrays read_arrays(std::span<const ZipMember> members) {
  check_version(members);
  Arrays arrays;
  for (auto [name, content, crc] : members) {
    require(name.ends_with(".npy"), "the file holds something that is not a .npy array");
    name.remove_suffix(4);
    const bool is_new = arrays.emplace(name, NpyReader(name, content).read()).second;
    if (!is_new) throw Error("model field '" + std::string(name) + "' appears twice");
  }
  return arrays;
}

}  // namespace bayesrule::internal
