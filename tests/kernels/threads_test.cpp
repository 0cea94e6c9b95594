#include "regress/kernels/threads.hpp"

#include "support/catch.hpp"

namespace regress::test::threads_test {

TEST_CASE("An exception in a parallel loop reaches the caller, and is the first task's") {
  const auto throw_from_third_task = [](Index task) {
    if (task >= 3) throw std::runtime_error(std::to_string(task));
  };
  CHECK_THROWS_WITH(detail::parallel_for(50, throw_from_third_task), "3");
}

}  // namespace regress::test::threads_test
