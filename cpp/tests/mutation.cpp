#include "mutation.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <optional>

#include "model/archive.hpp"

namespace mutation {
namespace {

using namespace bayesrule;

constexpr double kReals[] = {0,     1,      2,     -1,     0.5,      3,         -700, 700,
                             1e-30, 5e-324, 1e308, -1e308, INFINITY, -INFINITY, NAN,  1e155};
constexpr std::int64_t kIntegers[] = {
    0,         1,         2,        3, 4, 5, -1, 17, 255, 65536, 1 << 24, 1 << 30, INT32_MAX - 1,
    INT32_MAX, INT64_MAX, INT64_MIN};

void score_awkward_rows(const Model& model, std::size_t n) {
  const std::size_t d = model.n_features(), k = model.n_classes();
  std::vector<double> x(n * d);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::size_t row = i / d, pick = i * 2654435761u >> 7;
    // The last row is the only wild one, and odd rows have gaps.
    x[i] = n > 1 && row == n - 1 ? kReals[pick % 16] : row % 2 && pick % 3 == 0 ? NAN : pick % 2;
  }
  const Rows rows(x.data(), n, d);
  std::vector<double> out(n * std::max(k, model.n_priced_actions()));
  std::vector<std::int64_t> choices(n);
  const auto attempt = [&](auto method, std::size_t width) {
    try {
      (model.*method)(rows, std::span(out).first(n * width), {1});
    } catch (const RowError&) {
    }
  };
  attempt(&Model::log_likelihood, k);
  attempt(&Model::score_samples, 1);
  attempt(&Model::predict_log_proba, k);
  attempt(&Model::conditional_risk, model.n_priced_actions());
  model.decide(rows, choices, std::span(out).first(n), {1});
  for (const std::size_t action : choices) {
    if (action >= model.actions().size()) throw std::logic_error("an action is out of range");
  }
  try {
    model.predict(rows, choices, {1});
  } catch (const RowError&) {
    return;
  }
  for (const std::size_t choice : choices) {
    if (choice >= k) throw std::logic_error("a class is out of range");
  }
}

bool try_arrays(const std::function<Arrays()>& read) {
  std::optional<Model> model;
  try {
    model.emplace(read());
  } catch (const Error&) {
    return false;
  }
  try {
    for (const std::size_t n_rows : {1, 43}) score_awkward_rows(*model, n_rows);
  } catch (const Error&) {  // Some parameters are first used, and refused, for a row with gaps.
  }
  return true;
}

// An array that owns its bytes, so that a sanitizer sees a read past them.
struct Editable {
  std::size_t item_size() const { return type == Type::u8 ? 1 : 8; }

  // Repeats or cuts the contents to fit the shape.
  void refill() {
    const auto size = std::reduce(shape.begin(), shape.end(), item_size(), std::multiplies());
    std::vector<char> filled(size);
    for (std::size_t i = 0; i < size && !bytes.empty(); ++i) filled[i] = bytes[i % bytes.size()];
    bytes = std::move(filled);
  }

  Type type;
  std::vector<std::size_t> shape;
  std::vector<char> bytes;
};
using Editables = std::map<std::string, Editable>;

const std::vector<Editables>& originals() {
  static const auto all = [] {
    std::vector<Editables> models;
    for (const auto& path : saved_models()) {
      const auto file = internal::read_file(path);
      Editables& model = models.emplace_back();
      for (const auto& [name, array] : internal::read_archive(file)) {
        if (name.starts_with("estimator")) continue;
        Editable& copy = model[name] = {array.type, array.shape, {}};
        copy.refill();
        std::copy_n(static_cast<const char*>(array.data), copy.bytes.size(), copy.bytes.begin());
      }
    }
    return models;
  }();
  return all;
}

// Bytes read as choices. Past the end, every choice is the first.
struct Script {
  std::size_t below(std::size_t limit) {
    std::size_t value = 0;
    for (std::size_t reach = 1; reach < limit && !rest.empty(); reach *= 256) {
      value += reach * rest.front();
      rest = rest.subspan(1);
    }
    return limit == 0 ? 0 : value % limit;
  }

  std::span<const std::uint8_t> rest;
};

void set_items(Editable& array, bool all, Script& script) {
  const std::size_t size = array.item_size(), n = array.bytes.size() / size;
  const std::size_t pick = script.below(16), first = all ? 0 : script.below(n);
  const void* value =
      array.type == Type::f64 ? static_cast<const void*>(&kReals[pick]) : &kIntegers[pick];
  for (std::size_t i = first; i < n && (all || i == first); ++i) {
    std::memcpy(&array.bytes[i * size], value, size);
  }
}

// Changes one length in every array of a folder, as a writer with a wrong count would.
void resize_alike(Editables& model, const std::string& name, std::size_t from, std::size_t to) {
  const std::string folder = name.substr(0, name.rfind('/') + 1);
  for (auto& [other, array] : model) {
    if (!other.starts_with(folder) || array.type == Type::u8) continue;
    std::ranges::replace(array.shape, from, to);
    array.refill();
  }
}

void edit(Editables& model, Script& script) {
  const auto pick = [&] { return std::next(model.begin(), script.below(model.size())); };
  const auto chosen = pick();
  auto& [name, array] = *chosen;
  auto& shape = array.shape;
  switch (script.below(10)) {
    case 0:
      model.erase(chosen);
      return;
    case 1:
      array = pick()->second;
      return;
    case 2:
      if (shape.empty() || script.below(2))
        shape.push_back(1);
      else
        shape.pop_back();
      return array.refill();
    case 3:
      if (!shape.empty()) shape[script.below(shape.size())] = script.below(10);
      return array.refill();
    case 4:
      if (shape.empty()) return;
      {
        const std::size_t length = shape[script.below(shape.size())];
        return resize_alike(model, name, length, script.below(10));
      }
    case 5:
      return set_items(array, true, script);
    default:
      return set_items(array, false, script);
  }
}

}  // namespace

std::vector<std::filesystem::path> saved_models() {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(BAYESRULE_SAVED)) {
    if (entry.path().extension() == ".npz") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

bool try_file(std::span<const std::uint8_t> bytes) {
  const std::string_view archive(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return try_arrays([&] { return internal::read_arrays(internal::read_zip(archive)); });
}

bool try_edits(std::span<const std::uint8_t> bytes) {
  constexpr int kMostEdits = 8;
  Script script = {bytes};
  Editables model = originals()[script.below(originals().size())];
  for (int i = 0; i < kMostEdits && !script.rest.empty(); ++i) edit(model, script);
  return try_arrays([&] {
    Arrays views;
    for (const auto& [name, own] : model) views[name] = {own.bytes.data(), own.type, own.shape};
    return views;
  });
}

}  // namespace mutation
