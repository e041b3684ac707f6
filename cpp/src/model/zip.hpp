// A strict reader of uncompressed ZIP archives, ZIP64 included.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace bayesrule::internal {

// Views into the archive.
struct ZipMember {
  std::string_view name;
  std::string_view bytes;
  std::uint64_t crc;  // What the archive claims for crc32(bytes).
};

// Members never overlap, so together they are no larger than the archive.
std::vector<ZipMember> read_zip(std::string_view archive);

// The integer in up to eight bytes.
std::uint64_t little_endian(std::string_view bytes);

std::uint32_t crc32(std::string_view bytes);

}  // namespace bayesrule::internal
