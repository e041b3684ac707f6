// Damage to models, shared by the fuzz target and the seeded mutation test.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "bayesrule/bayesrule.hpp"

namespace mutation {

// The model files in tests/saved, in a fixed order.
std::vector<std::filesystem::path> saved_models();

// These load a model with no check of CRCs and, if it is accepted, ask it for every output on
// awkward rows. They return whether it was. An impossible output throws std::logic_error.
bool try_file(std::span<const std::uint8_t> bytes);

// The script picks a saved model and edits its arrays, which keeps the container out of the way.
bool try_edits(std::span<const std::uint8_t> script);

}  // namespace mutation
