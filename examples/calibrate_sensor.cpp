// Calibrates a load cell from its 24-bit readings of known masses. It needs no Eigen, heap or
// exceptions: g++ -std=c++23 -O2 -fno-exceptions -fno-rtti -I include calibrate_sensor.cpp

#include <array>
#include <cstdint>
#include <cstdio>
#include <regress/fixed_size.hpp>

int main() {
  // Synthetic readings, with a slight nonlinearity.
  const std::array<float, 8> grams{0, 100, 200, 500, 1000, 2000, 3500, 5000};
  const std::array<std::int32_t, 8> counts{8'391'020, 8'433'995, 8'476'951, 8'605'895,
                                           8'820'508, 9'249'037, 9'889'880, 10'528'531};

  const auto line = regress::fit_line(counts, grams);
  const auto parabola = regress::fit_polynomial<2>(counts, grams);
  if (!line || !parabola) {
    std::puts(regress::get_error_message(line ? parabola.error() : line.error()));
    return 1;
  }
  std::printf("gain: %.6g +- %.2g g per count\n", line->slope, line->standard_errors[1]);
  std::printf("residual deviation: line %.3f g, parabola %.3f g\n", line->residual_sd,
              parabola->residual_sd);
  std::printf("9000000 counts are %.2f g\n", parabola->evaluate(9'000'000));
  return 0;
}
