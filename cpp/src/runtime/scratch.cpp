#include "runtime/scratch.hpp"

#include <algorithm>
#include <memory>
#include <vector>

namespace bayesrule::internal {
namespace {

struct alignas(64) Line {
  std::byte bytes[64];
};

constexpr std::size_t kLeastLines = (std::size_t{1} << 20) / sizeof(Line);
constexpr std::size_t kMostKeptLines = (std::size_t{8} << 20) / sizeof(Line);

}  // namespace

struct Scratch::Arena {
  struct Block {
    std::unique_ptr<Line[]> lines;
    std::size_t size;
  };

  static Arena& of_this_thread() {
    thread_local Arena arena;
    return arena;
  }

  std::vector<Block> blocks;
  std::size_t block = 0, used = 0;  // The next free line.
  std::size_t held = 0;             // Lines in all blocks.
  std::size_t depth = 0;
};

Scratch::Scratch() : arena_(Arena::of_this_thread()), block_(arena_.block), used_(arena_.used) {
  ++arena_.depth;
}

Scratch::~Scratch() {
  arena_.block = block_;
  arena_.used = used_;
  if (--arena_.depth == 0 && arena_.held > kMostKeptLines) arena_ = {};
}

void* Scratch::take_bytes(std::size_t bytes) {
  const std::size_t lines = (bytes + sizeof(Line) - 1) / sizeof(Line);
  for (;; ++arena_.block, arena_.used = 0) {
    if (arena_.block == arena_.blocks.size()) {
      // Growing with what is held keeps a run of ever larger requests from piling up blocks.
      const std::size_t size = std::max({lines, kLeastLines, arena_.held / 2});
      arena_.blocks.push_back({std::unique_ptr<Line[]>(new Line[size]), size});
      arena_.held += size;
    }
    Arena::Block& block = arena_.blocks[arena_.block];
    if (lines <= block.size - arena_.used) {
      arena_.used += lines;
      return block.lines.get() + (arena_.used - lines);
    }
  }
}

}  // namespace bayesrule::internal
