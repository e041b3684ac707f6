// The libFuzzer target for the model reader and the scoring of what it accepts. Run by .ci/fuzz.
#include "mutation.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const bool is_archive = size >= 2 && data[0] == 'P' && data[1] == 'K';
  (is_archive ? mutation::try_file : mutation::try_edits)({data, size});
  return 0;
}
