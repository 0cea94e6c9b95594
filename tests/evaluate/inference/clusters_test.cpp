#include "regress/evaluate/inference/clusters.hpp"

#include "regress/evaluate/summarize.hpp"
#include "support/inference.hpp"
#include "support/oracle.hpp"

namespace regress::test::clusters_test {

Summary summarize_two_way(const Problem& problem, const Labels& first, const Labels& second) {
  return summarize(
      Ols<>().fit(problem.X, problem.y, problem.weights), problem.X, problem.y, problem.weights,
      {.covariance = Covariance::cluster, .clusters = first, .second_clusters = second});
}

void check_two_way(const Summary& summary, const std::string& name) {
  CAPTURE(name);
  const nlohmann::json& expected = load_r_inference().at(name);
  CHECK(compute_max_entry_error(summary.covariance, parse_matrix(expected.at("covariance"))) <
        1e-9);
  CHECK(compute_max_entry_error(join_columns({summary.p_values, summary.upper}),
                                parse_matrix(expected.at("tests"))) < 1e-9);
  CHECK(compute_max_entry_error(VectorXd{{summary.f_statistic, summary.f_p_value}},
                                parse_matrix(expected.at("f_test"))) < 1e-9);
}

TEST_CASE("Two-way clustered errors agree with sandwich, in either order") {
  Problem problem = load_weighted_boston();
  const Labels blocks = make_block_labels(506, 17);
  const Labels cycles = make_cyclic_labels(506, 11);
  const Summary summary = summarize_two_way(problem, blocks, cycles);
  check_two_way(summary, "two_way_repeated_pairs");
  check_two_way(summarize_two_way(problem, cycles, blocks), "two_way_repeated_pairs");
  CHECK_THAT(format_summary(summary), contains_text("30 and 11 clusters, t tests on 10 DF"));

  problem.weights.setOnes();
  check_two_way(summarize_two_way(problem, make_block_labels(506, 20), make_cyclic_labels(506, 20)),
                "two_way_unique_pairs");
}

TEST_CASE("Two-way clusters ignore rows of weight zero") {
  const Problem problem = load_weighted_boston();
  Problem padded{MatrixXd::Constant(550, 3, NAN), VectorXd::Constant(550, NAN),
                 VectorXd::Zero(550)};
  padded.X.topRows(506) = problem.X;
  padded.y.head(506) = problem.y;
  padded.weights.head(506) = problem.weights;
  check_two_way(summarize_two_way(padded, make_block_labels(550, 17), make_cyclic_labels(550, 11)),
                "two_way_repeated_pairs");
}

TEST_CASE("A negative two-way variance gives no standard error") {
  const Summary summary = summarize_two_way(load_dataset("boston"), make_cyclic_labels(506, 3),
                                            make_cyclic_labels(506, 4));
  const VectorXd variances = parse_matrix(load_r_inference().at("two_way_indefinite")).diagonal();
  REQUIRE(variances.minCoeff() < 0);
  for (Index j = 0; j < variances.size(); ++j) {
    if (variances(j) < 0) {
      CHECK(std::isnan(summary.standard_errors(j)));
    } else {
      CHECK_THAT(summary.standard_errors(j), WithinRel(std::sqrt(variances(j)), 1e-9));
    }
  }
  CHECK(std::isnan(summary.f_statistic));
  CHECK_THAT(format_summary(summary),
             contains_text("is negative") && contains_text("or indefinite"));
}

TEST_CASE("Nested two-way clusters equal the coarser clusters") {
  const Problem problem = load_weighted_boston();
  const Labels coarse = make_block_labels(506, 24);
  const Labels fine = make_block_labels(506, 6);
  const MatrixXd expected = summarize_two_way(problem, coarse, {}).covariance;
  CHECK(compute_max_entry_error(summarize_two_way(problem, coarse, fine).covariance, expected) <
        1e-12);
  CHECK(compute_max_entry_error(summarize_two_way(problem, fine, coarse).covariance, expected) <
        1e-12);

  const Problem group_means = load_inference_input("cluster_zero_variance");
  const Labels single_rows = make_block_labels(group_means.y.size(), 1);
  const Labels groups = group_means.X.col(0);
  CHECK(summarize_two_way(group_means, single_rows, groups).standard_errors.array().isNaN().all());
}

TEST_CASE("Invalid second clusters are an error that names them") {
  const Problem problem = load_weighted_boston();
  const Labels blocks = make_block_labels(506, 17);
  CHECK_THROWS_WITH(summarize_two_way(problem, {}, blocks),
                    contains_text("second_clusters is set"));
  CHECK_THROWS_WITH(summarize_two_way(problem, blocks, {1, 2}),
                    contains_text("second_clusters has 2 labels"));
  CHECK_THROWS_WITH(summarize_two_way(problem, blocks, make_cyclic_labels(506, 1)),
                    contains_text("second_clusters has 1 group"));
}

}  // namespace regress::test::clusters_test
