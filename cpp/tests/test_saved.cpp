// The committed model files give the outputs that Python gave when it saved them.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <thread>

#include "harness.hpp"
#include "model/archive.hpp"
#include "model/fields.hpp"
#include "mutation.hpp"

namespace {

using namespace bayesrule;

struct SavedCase {
  explicit SavedCase(const std::filesystem::path& path)
      : model(Model::load(path)),
        file(internal::read_file(path.parent_path() / "expected" / path.filename())),
        arrays(internal::read_archive(file)),
        cells(expected("rows")),
        rows(cells.data(), cells.size() / model.n_features(), model.n_features()) {
    harness::context = path.filename().string();
  }

  std::vector<double> expected(const char* name) const {
    const Array& array = arrays.at(name);
    std::vector<double> values(array.shape.at(0) * array.shape.at(1));
    std::memcpy(values.data(), array.data, values.size() * sizeof(double));
    return values;
  }

  std::vector<double> posteriors(const Rows& batch, int threads = 1) const {
    std::vector<double> out(batch.n_rows * model.n_classes());
    model.predict_proba(batch, out, {threads});
    return out;
  }

  Model model;
  std::vector<std::byte> file;
  Arrays arrays;
  std::vector<double> cells;
  Rows rows;
};

void check_outputs(const SavedCase& saved) {
  constexpr double kTolerance = 1e-10;
  const std::size_t n = saved.rows.n_rows;
  CHECK(harness::agree(saved.posteriors(saved.rows), saved.expected("posteriors"), kTolerance));
  std::vector<double> values(n);
  saved.model.score_samples(saved.rows, values);
  CHECK(harness::agree(values, saved.expected("log_densities"), kTolerance));
  std::vector<std::int64_t> actions(n);
  saved.model.decide(saved.rows, actions, values);
  CHECK(harness::agree(values, saved.expected("risks"), kTolerance));
  CHECK(std::ranges::equal(actions, internal::Fields(saved.arrays).indices("actions", {n})));
}

TEST(saved_models_give_their_outputs_on_every_instruction_set) {
  CHECK(!mutation::saved_models().empty());
  const std::string best(instruction_set());
  for (const std::string isa : {"baseline", "avx2", "avx512"}) {
    use_instruction_set(isa);
    for (const auto& path : mutation::saved_models()) check_outputs(SavedCase(path));
    if (isa == best) break;
  }
}

TEST(one_row_gives_the_same_bits_and_allocates_nothing_after_the_first) {
  for (const auto& path : mutation::saved_models()) {
    const SavedCase saved(path);
    const std::size_t d = saved.model.n_features(), k = saved.model.n_classes();
    std::vector<double> out(saved.rows.n_rows * k);
    const std::function<void()> score_each = [&] {
      for (std::size_t i = 0; i < saved.rows.n_rows; ++i) {
        const Rows row(&saved.cells[i * d], 1, d);
        std::int64_t action;
        double risk;
        saved.model.decide(row, {&action, 1}, {&risk, 1});
        saved.model.predict_proba(row, {&out[i * k], k});
      }
    };
    score_each();
    const bool rebuilds_for_gaps = path.stem() == "parzen";  // It has a full bandwidth matrix.
    CHECK(harness::bytes_allocated(score_each) == 0 || rebuilds_for_gaps);
    CHECK(out == saved.posteriors(saved.rows));
  }
}

TEST(threads_share_a_model_from_its_first_call) {
  for (const auto& path : mutation::saved_models()) {
    const SavedCase saved(path);
    std::vector<std::vector<double>> results(4);
    std::vector<std::thread> threads;
    for (auto& own : results) threads.emplace_back([&] { own = saved.posteriors(saved.rows, 2); });
    for (auto& thread : threads) thread.join();
    for (const auto& own : results) CHECK(own == saved.posteriors(saved.rows));
  }
}

TEST(labels_and_categories_are_looked_up_by_their_text) {
  const auto bytes = internal::read_file(BAYESRULE_SAVED "/naive-bayes.npz");
  const Model model = Model::load(bytes);
  const std::vector<std::string> actions = {"bad", "good", "保留", "review", "reject", "unknown"};
  CHECK(std::ranges::equal(model.actions(), actions));
  CHECK(std::ranges::equal(model.classes(), std::span(actions).first(3)));
  const std::size_t colour = model.column("colour");
  CHECK(model.feature_names()[colour] == "colour" && model.is_categorical(colour));
  CHECK(model.categories(colour)[static_cast<std::size_t>(model.code(colour, "grün"))] == "grün");
  CHECK(std::isnan(model.code(colour, "mauve")));
  CHECK(harness::refuses("no column 'color'", [&] { model.column("color"); }));
  CHECK(harness::refuses("holds numbers", [&] { model.code(model.column("a"), "1"); }));
  CHECK(harness::refuses("out of range", [&] { model.categories(model.n_features()); }));
}

}  // namespace
