#include "harness/keys.hpp"

#include <algorithm>
#include <cmath>

namespace xatm::bench {

Keys Keys::skewed(std::int64_t accounts, double exponent) {
  Keys keys;
  double sum = 0;
  for (std::int64_t rank = 1; rank <= accounts; ++rank) {
    sum += std::pow(static_cast<double>(rank), -exponent);
    keys.cumulative_weights_.push_back(sum);
  }
  return keys;
}

std::int64_t Keys::account(Random& random) const {
  const double point = std::uniform_real_distribution{0.0, cumulative_weights_.back()}(random);
  return std::lower_bound(cumulative_weights_.begin(), cumulative_weights_.end(), point) -
         cumulative_weights_.begin();
}

Transfer Keys::transfer(Random& random) const {
  return {.from = account(random),
          .to = account(random),
          .cents = std::uniform_int_distribution<std::int64_t>{1, 100}(random)};
}

double Keys::hottest_share() const {
  return cumulative_weights_.front() / cumulative_weights_.back();
}

}  // namespace xatm::bench
