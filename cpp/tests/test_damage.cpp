// A damaged model is refused, or is harmless.
#include <random>

#include "harness.hpp"
#include "model/archive.hpp"
#include "model/zip.hpp"
#include "mutation.hpp"

namespace {

using namespace bayesrule;
using harness::refuses;

// Saved models are under 100 kB, and scratch comes in blocks of 1 MB.
constexpr std::size_t kMostBytes = 32 << 20;

TEST(crc_gives_the_published_check_value) { CHECK(internal::crc32("123456789") == 0xCBF43926); }

TEST(a_path_that_is_no_file_is_named) {
  CHECK(refuses("absent.npz", [] { Model::load("absent.npz"); }));
  CHECK(refuses("not a regular file", [] { Model::load(BAYESRULE_SAVED); }));
}

TEST(every_truncation_is_refused) {
  const auto file = internal::read_file(mutation::saved_models().at(0));
  for (std::size_t size = 0; size < file.size(); size += 1 + size % 7) {
    CHECK(refuses("file", [&] { Model::load(std::span(file).first(size)); }));
  }
}

TEST(changed_bytes_do_no_harm) {
  std::mt19937 random(1);
  for (const auto& path : mutation::saved_models()) {
    const auto file = internal::read_file(path);
    const auto* first = reinterpret_cast<const std::uint8_t*>(file.data());
    for (int round = 0; round < 100; ++round) {
      harness::context = path.filename().string() + ", round " + std::to_string(round);
      std::vector<std::uint8_t> bytes(first, first + file.size());
      const std::size_t position = random() % bytes.size();
      bytes[position] ^= 1 << random() % 8;
      CHECK(harness::bytes_allocated([&] { mutation::try_file(bytes); }) < kMostBytes);
    }
  }
}

TEST(edited_arrays_do_no_harm) {
  constexpr int kRounds = 6000;
  std::mt19937 random(2);
  int accepted = 0;
  mutation::try_edits({});
  for (int round = 0; round < kRounds; ++round) {
    harness::context = "round " + std::to_string(round);
    std::vector<std::uint8_t> script(5 + random() % 6);
    for (auto& byte : script) byte = static_cast<std::uint8_t>(random());
    CHECK(harness::bytes_allocated([&] { accepted += mutation::try_edits(script); }) < kMostBytes);
  }
  CHECK(accepted > kRounds / 50 && accepted < kRounds);
}

}  // namespace
