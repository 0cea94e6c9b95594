// Invalid files, and saves that fail.

#include <sys/resource.h>

#include <csignal>
#include <iomanip>
#include <iterator>
#include <sstream>

#include "support/catch.hpp"
#include "support/model_snapshot.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::json_files_test {

namespace fs = std::filesystem;
using Json = nlohmann::json;

std::string read_text(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

fs::path get_fixture_path(const std::string& name) {
  return REGRESS_SOURCE_DIR "/tests/data/saved/v1/" + name + ".json";
}

template <class Model = Ols<>>
Model load_text(const std::string& text) {
  return load<Model>(TemporaryFile(text).path());
}

/// The text of a document, with a valid checksum as docs/saving.md defines it.
std::string add_checksum(Json document) {
  document.erase("checksum");
  std::string text = document.dump();
  text.pop_back();
  std::uint64_t hash = 14695981039346656037U;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 1099511628211U;
  std::ostringstream end;
  end << R"(,"checksum":")" << std::hex << std::setw(16) << std::setfill('0') << hash << "\"}";
  return text + end.str();
}

std::string edit_fixture(const std::string& name, const std::string& pointer, const Json& value) {
  Json document = Json::parse(read_text(get_fixture_path(name)));
  document[Json::json_pointer(pointer)] = value;
  return add_checksum(document);
}

TEST_CASE("A file truncated or changed at any byte is rejected") {
  const std::string text = read_text(get_fixture_path("ols"));
  for (std::size_t offset = 0; offset + 1 < text.size(); ++offset) {
    CAPTURE(offset);
    REQUIRE_THROWS_WITH(load_text(text.substr(0, offset)), contains_text("truncated"));
    std::string edited = text;
    edited[offset] ^= 1;
    REQUIRE_THROWS_AS(load_text(edited), InvalidInput);
  }
  std::string edited = text;
  CHECK_THROWS_WITH(load_text(edited.replace(text.find("true"), 4, "false")),
                    contains_text("edited"));
  CHECK_THROWS_AS(load_text(text + text), InvalidInput);
  CHECK_THROWS_AS(load_text(text + '\0' + "more"), InvalidInput);
}

TEST_CASE("Line ends and indentation may change, and a byte-order mark may be added") {
  std::string text = GENERATE("", "\xEF\xBB\xBF");
  for (const char byte : read_text(get_fixture_path("ols"))) {
    text += byte == '\n' ? "\r\n" : std::string(1, byte == ' ' ? '\t' : byte);
  }
  CHECK(take_snapshot(load_text(text)) == take_snapshot(load<Ols<>>(get_fixture_path("ols"))));
}

TEST_CASE("A file of another kind or a newer version is named as such") {
  CHECK_THROWS_WITH(load<Ridge<>>(get_fixture_path("ols")),
                    contains_text("is Ols<double>, not Ridge<double>"));
  CHECK_THROWS_WITH(load<Ols<>>(get_fixture_path("ols-float")),
                    contains_text("is Ols<float>, not Ols<double>"));
  CHECK_THROWS_WITH(load_text(R"({"format": "regress", "version": 3})"),
                    contains_text("version 3, which is newer"));
  CHECK_THROWS_WITH(load_text(R"({"format": "regress", "version": -1})"),
                    contains_text("positive integer"));
  for (const char* text : {"{}", "[1]", "3", R"({"format": "other"})"}) {
    CHECK_THROWS_WITH(load_text(text), contains_text("not a saved model"));
  }
  CHECK_THROWS_WITH(load<Ols<>>(get_fixture_path("absent")),
                    contains_text("absent.json: No such file"));
  CHECK_THROWS_WITH(load<Ols<>>(fs::temp_directory_path()), contains_text("not a regular file"));
}

TEST_CASE("Oversized and deeply nested files are rejected") {
  CHECK_THROWS_WITH(load_text(std::string(1'000'000, '[')), contains_text("nested over 16 deep"));
  CHECK_THROWS_WITH(load_text('"' + std::string(1'000'000, 'a')), contains_text("over 4096 bytes"));
  CHECK_THROWS_WITH(load_text(Json(5000, Json::object()).dump()),
                    contains_text("over 1000 objects"));
  const TemporaryFile file("{");
  fs::resize_file(file.path(), (std::uintmax_t{1} << 30U) + 1);  // A sparse file.
  CHECK_THROWS_WITH(load<Ols<>>(file.path()), contains_text("at most 1 GiB"));
}

TEST_CASE("Invalid content is rejected despite a valid checksum") {
  CHECK(load_text(edit_fixture("ols", "/fit/intercept", 5)).intercept() == 5);
  CHECK_THROWS_WITH(load_text(edit_fixture("ols", "/fit/intercept", "nan")),
                    contains_text("fit.intercept holds NaN"));
  CHECK_THROWS_WITH(load_text(edit_fixture("ols", "/fit/extra", 1)),
                    contains_text("fit.extra is not known"));
  CHECK_THROWS_WITH(load_text(edit_fixture("ols", "/fit/predictor/slopes/3", 1)),
                    contains_text("fit.predictor.slopes has 4 values: it must have 3"));
  CHECK_THROWS_WITH(load_text(edit_fixture("ols-aliased", "/fit/aliased/0", 3)),
                    contains_text("fit.aliased"));
  CHECK_THROWS_WITH(load_text<Ridge<>>(edit_fixture("ridge-given", "/options/lambda", -1)),
                    contains_text("lambda is -1"));
  CHECK_THROWS_WITH(load_text<Stagewise<>>(edit_fixture("stagewise", "/fit/path/columns/0", 3)),
                    contains_text("past the last"));
  CHECK_THROWS_WITH(load_text<LocallyWeighted<>>(edit_fixture("local", "/fit/X/0", 99)),
                    contains_text("out of order"));
  CHECK_THROWS_WITH(load_text<Moments<>>(edit_fixture("moments", "/options/features", 30'000)),
                    contains_text("it must have 30001"));
  const Json oversized = {
      {"format", "regress"},
      {"version", 1},
      {"type", "RollingOls"},
      {"scalar", "double"},
      {"options", Json::parse(edit_fixture("rolling", "/options/window", 100'000'000))["options"]},
      {"fit", {{"features", 3}, {"rows_seen", 0}, {"rows", Json::array()}}}};
  CHECK_THROWS_WITH(load_text<RollingOls<>>(add_checksum(oversized)),
                    contains_text("the limit is 128 MiB"));
}

/// Calls `check()` with each of several invalid values in place of `value` and of its descendants.
void for_each_mutation(Json& value, const std::function<void()>& check) {
  const Json original = value;
  std::vector<Json> replacements{nullptr, "nan", Json::array()};
  if (value.is_number_integer()) {
    replacements.insert(replacements.end(),
                        {-1, 0, 1, 1'000'000'000, std::numeric_limits<Index>::max()});
  } else if (value.is_number()) {
    replacements.insert(replacements.end(), {-1.0, 0.0, 0x1p-1022, 0x1p200, 0x1p1023, -0x1p1023});
  } else if (value.is_boolean()) {
    replacements.emplace_back(!value.get<bool>());
  } else if (value.is_array() && !value.empty()) {
    replacements.insert(replacements.end(),
                        {Json(value.begin(), value.end() - 1), Json(value.size() + 1, value[0]),
                         Json(value.size(), 0), Json(value.size(), 0x1p1023)});
  }
  for (const Json& other : replacements) {
    value = other;
    check();
  }
  value = original;
  if (value.is_object()) {
    for (Json& member : value) for_each_mutation(member, check);
  } else if (value.is_array() && !value.empty()) {
    for_each_mutation(value.front(), check);
    for_each_mutation(value.back(), check);
  }
}

/// Returns how many mutations of `document[pointer]` were rejected.
template <class Model>
int check_mutations(Json& document, const std::string& pointer) {
  int rejected_count = 0;
  for_each_mutation(document[Json::json_pointer(pointer)], [&] {
    const std::string text = add_checksum(document);
    CAPTURE(text);
    try {
      take_snapshot(load_text<Model>(text));
    } catch (const InvalidInput& error) {
      REQUIRE_THAT(error.what(), contains_text("cannot load") && !contains_text("checksum"));
      ++rejected_count;
    }
  });
  return rejected_count;
}

TEST_CASE("A mutated file is rejected, or gives a model that is safe to use") {
  for_each_saveable<double>([]<class Model>(const std::string& name, const Model& model) {
    CAPTURE(name);
    Json version_1 = Json::parse(read_text(get_fixture_path(name)));
    int rejected_count = check_mutations<Model>(version_1, "/options");
    rejected_count += check_mutations<Model>(version_1, "/fit");
    CHECK(rejected_count > 50);

    const TemporaryFile file("");
    save(model, file.path());
    Json current = Json::parse(read_text(file.path()));
    for (const Json& change : Json::diff(version_1, current)) {
      const std::string pointer = change["path"];
      const bool is_new_key = change["op"] == "add" && !pointer.ends_with("/-");
      if (is_new_key) CHECK(check_mutations<Model>(current, pointer) > 0);
    }
  });
  for_each_version_2_saveable<double>([]<class Model>(const std::string& name, const Model& model) {
    CAPTURE(name);
    const TemporaryFile file("");
    save(model, file.path());
    Json document = Json::parse(read_text(file.path()));
    CHECK(check_mutations<Model>(document, "/options") > 0);
    CHECK(check_mutations<Model>(document, "/fit") > 50);
  });
}

/// An empty directory. The destructor removes it with its contents.
struct TemporaryDirectory {
  fs::path path = TemporaryFile("").path();
  TemporaryDirectory() { fs::create_directory(path); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { fs::remove_all(path); }

  [[nodiscard]] auto count_files() const { return std::distance(fs::directory_iterator(path), {}); }
};

TEST_CASE("A save replaces the file whole, through a link, and keeps its permissions") {
  const TemporaryDirectory directory;
  const fs::path file = directory.path / "model.json";
  const fs::path link = directory.path / "latest.json";
  fs::create_symlink("model.json", link);
  save(load<Ridge<>>(get_fixture_path("ridge")), link);
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  std::ifstream reader(file);

  save(load<Ols<>>(get_fixture_path("ols")), link);
  CHECK(Json::parse(reader)["type"] == "Ridge");
  CHECK(take_snapshot(load<Ols<>>(file)) == take_snapshot(load<Ols<>>(get_fixture_path("ols"))));
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(directory.count_files() == 2);
}

TEST_CASE("A save does not replace a read-only file, whichever user runs it") {
  const TemporaryDirectory directory;
  const fs::path file = directory.path / "model.json";
  const fs::path link = directory.path / "latest.json";
  std::ofstream(file) << "old";
  fs::create_symlink("model.json", link);
  fs::permissions(file, fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read);
  for (const fs::path& path : {file, link}) {
    CHECK_THROWS_WITH(save(Moments<>(1), path), contains_text(path.string() + ": it is read-only"));
  }
  CHECK(read_text(file) == "old");
  CHECK(directory.count_files() == 2);
}

TEST_CASE("A save that fails leaves the old file and nothing else") {
  const TemporaryDirectory directory;
  const fs::path file = directory.path / "model.json";
  const auto model = load<Ols<>>(get_fixture_path("ols"));
  std::ofstream(file) << "old";
  CHECK_THROWS_AS(save(Ols<>(), file), NotFitted);
  CHECK_THROWS_WITH(save(model, directory.path), contains_text("not a regular file"));
  CHECK_THROWS_WITH(save(model, directory.path / "absent" / "model.json"),
                    contains_text("No such file"));

  // A limit on the size of files simulates a full disk.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small_limit{100, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small_limit);
  ModelSnapshot outcome;
  outcome.capture([&] { save(model, file); });
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);

  CHECK_THAT(outcome.text, contains_text("cannot save"));
  CHECK(read_text(file) == "old");
  CHECK(directory.count_files() == 1);
}

}  // namespace regress::test::json_files_test
