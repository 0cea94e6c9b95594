#include "regress/kernels/search/bucket_sort.hpp"

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::bucket_sort_test {

TEST_CASE("Bucket sort orders keys of any distribution, and keeps their indices") {
  const Index size = GENERATE(0, 1, 25, 25000);
  const double skew = GENERATE(0.0, 1e-16, 1.0, 150.0);
  Random random(2);
  std::vector<double> keys;
  for (Index i = 0; i < size; ++i) {
    keys.push_back(std::exp(skew * draw_normal(random)) * (i % 7 == 0 ? -1 : 1));
  }
  const auto items = detail::sort_indices_by_key(size, [&](Index i) { return keys[i]; });
  std::vector<double> gathered_keys;
  for (const detail::IndexedKey& item : items) gathered_keys.push_back(keys[item.index]);
  std::sort(keys.begin(), keys.end());
  CHECK(gathered_keys == keys);
}

}  // namespace regress::test::bucket_sort_test
