// The container of a model file: an uncompressed ZIP archive of .npy arrays.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "bayesrule/arrays.hpp"
#include "model/zip.hpp"

namespace bayesrule::internal {

// The newest format that this release reads.
constexpr std::size_t kFormatVersion = 1;

std::vector<std::byte> read_file(const std::filesystem::path& path);

// Views into `bytes` of all the arrays, after checking the structure, the CRCs and the version.
Arrays read_archive(std::span<const std::byte> bytes);

// The same for members whose CRCs are taken on trust.
Arrays read_arrays(std::span<const ZipMember> members);

}  // namespace bayesrule::internal
