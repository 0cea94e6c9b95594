#include "regress/data/labels.hpp"

#include "support/catch.hpp"

namespace regress::test::labels_test {

TEST_CASE("C strings with equal text are one group") {
  const std::string first = "north";
  const std::string second = "north";
  const Labels labels(std::vector<const char*>{"south", first.c_str(), second.c_str()});
  CHECK(labels.get_codes() == std::vector<Index>{1, 0, 0});
}

}  // namespace regress::test::labels_test
