#include "protocol/isolation.hpp"

namespace xatm::detail {
namespace {
constexpr std::size_t conflicts_before_exclusive = 3;
}

// Waiting with locks held elsewhere would deadlock with a strict transaction that comes for those.
Escalation::Escalation(Admission asked, std::size_t attempts)
    : admission_{asked == Admission::on_use && attempts > 1 ? Admission::on_use_if_free : asked},
      attempts_left_{attempts} {}

void Escalation::note(Errc failure) {
  --attempts_left_;
  if (!needs_witness(admission_)) {
    return;
  }
  // Meeting a strict transaction is no conflict, or each that fell back would make the next do so.
  if (failure == Errc::lock_timeout) {
    admission_ = Admission::shared_first;
  } else {
    ++conflicts_;
  }
  if (conflicts_ >= conflicts_before_exclusive || attempts_left_ == 1) {
    admission_ = Admission::exclusive;
  }
}

}  // namespace xatm::detail
