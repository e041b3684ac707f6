// Record layouts follow sections 4.3 and 4.5.3 of PKWARE's APPNOTE.
#include "model/zip.hpp"

#include <array>
#include <cstring>

#include "runtime/require.hpp"

namespace bayesrule::internal {
namespace {

constexpr const char* kDamaged = "the file is truncated or damaged";
constexpr std::string_view kLocalHeader = "PK\3\4", kCentralHeader = "PK\1\2", kEnd = "PK\5\6",
                           kEnd64 = "PK\6\6", kEnd64Locator = "PK\6\7";
constexpr std::size_t kEndSize = 22, kLocatorSize = 20;

// Reads forwards, and never out of bounds.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes, std::uint64_t start = 0) : rest_(bytes) { take(start); }

  std::string_view take(std::uint64_t count) {
    require(count <= rest_.size(), kDamaged);
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t integer(std::size_t size) { return little_endian(take(size)); }
  void expect(std::string_view bytes) { require(take(bytes.size()) == bytes, kDamaged); }
  std::size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

struct Directory {
  std::uint64_t count, size, offset;
};

Directory find_directory(std::string_view archive) {
  require(archive.size() >= kEndSize + kLocatorSize, kDamaged);
  const std::size_t end = archive.size() - kEndSize, locator = end - kLocatorSize;
  Cursor record(archive, end);
  record.expect(kEnd);
  record.take(6);  // disk numbers, entries on this disk
  const Directory directory = {record.integer(2), record.integer(4), record.integer(4)};
  if (!archive.substr(locator).starts_with(kEnd64Locator)) return directory;
  record = Cursor(archive, Cursor(archive, locator + 8).integer(8));
  record.expect(kEnd64);
  record.take(28);  // its size, versions, disk numbers, entries on this disk
  return {record.integer(8), record.integer(8), record.integer(8)};
}

struct Entry {
  std::string_view name;
  std::uint64_t crc, stored_size, size, offset;
};

// Replaces the 32-bit fields that overflowed by their values in the ZIP64 extra field.
void widen(Entry& entry, Cursor extras) {
  while (extras.left() > 0) {
    const bool is_zip64 = extras.integer(2) == 1;
    Cursor values(extras.take(extras.integer(2)));
    for (std::uint64_t* field : {&entry.size, &entry.stored_size, &entry.offset}) {
      if (is_zip64 && *field == UINT32_MAX) *field = values.integer(8);
    }
  }
}

Entry read_entry(Cursor& directory) {
  directory.expect(kCentralHeader);
  directory.take(4);  // versions
  const bool encrypted = directory.integer(2) & 1, compressed = directory.integer(2) != 0;
  require(!encrypted && !compressed,
          "the file is compressed or encrypted: use it as `save` wrote it");
  directory.take(4);  // time
  Entry entry = {{}, directory.integer(4), directory.integer(4), directory.integer(4), 0};
  const auto name_size = directory.integer(2), extras_size = directory.integer(2);
  const auto comment_size = directory.integer(2);
  directory.take(8);  // disk number, attributes
  entry.offset = directory.integer(4);
  entry.name = directory.take(name_size);
  widen(entry, Cursor(directory.take(extras_size)));
  directory.take(comment_size);
  require(entry.size == entry.stored_size, kDamaged);
  return entry;
}

std::string_view read_content(const Entry& entry, Cursor& body) {
  body.expect(kLocalHeader);
  body.take(22);  // what the directory says again
  const auto name_size = body.integer(2), extras_size = body.integer(2);
  require(body.take(name_size) == entry.name, kDamaged);
  body.take(extras_size);
  return body.take(entry.size);
}

// Table k holds the CRC of each byte followed by k zero bytes.
constexpr auto kCrcTables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables = {};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

std::uint32_t crc32(std::string_view bytes) {
  std::uint32_t crc = UINT32_MAX;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = little_endian({bytes.data(), 8}) ^ crc;
    crc = 0;
    for (int k = 0; k < 8; ++k) crc ^= kCrcTables[7 - k][(word >> 8 * k) & 255];
  }
  for (const unsigned char byte : bytes) crc = (crc >> 8) ^ kCrcTables[0][(crc ^ byte) & 255];
  return ~crc;
}

std::vector<ZipMember> read_zip(std::string_view archive) {
  require(archive.starts_with(kLocalHeader), "not a bayesrule model file: it is no ZIP archive");
  const auto [count, size, offset] = find_directory(archive);
  Cursor directory(Cursor(archive, offset).take(size)), body(archive.substr(0, offset));
  std::vector<ZipMember> members;
  while (directory.left() > 0) {
    const Entry entry = read_entry(directory);
    const std::uint64_t position = offset - body.left();
    require(entry.offset >= position, kDamaged);
    body.take(entry.offset - position);
    members.push_back({entry.name, read_content(entry, body), entry.crc});
  }
  require(members.size() == count, kDamaged);
  return members;
}

}  // namespace bayesrule::internal
