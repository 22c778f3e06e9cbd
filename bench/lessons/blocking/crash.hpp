#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "report/model.hpp"

namespace xatm::bench::blocking {

/// Where in its one transfer the coordinator is killed.
enum class Moment : std::uint8_t {
  between_steps,      ///< After the debit's statement or step, and before the credit's.
  before_commits,     ///< XA's decision is in the log, and neither database has heard it.
  between_commits,    ///< MySQL has committed its branch, and PostgreSQL has not been told.
  before_publishing,  ///< The debit has committed, and the broker has not been told so.
};

struct Crash {
  std::string_view key;  ///< An identifier.
  std::string_view label;
  report::Pattern pattern;
  Moment moment;
  report::Stroke stroke = report::Stroke::solid;
};

inline constexpr std::array<Crash, 9> crashes{{
    {"local", "Local commits", report::Pattern::local, Moment::between_steps},
    {"xa_unprepared", "XA, before prepare", report::Pattern::xa, Moment::between_steps,
     report::Stroke::dotted},
    {"xa_decided", "XA, decided", report::Pattern::xa, Moment::before_commits},
    {"xa_half_committed", "XA, one side committed", report::Pattern::xa, Moment::between_commits,
     report::Stroke::dashed},
    {"saga", "Saga", report::Pattern::saga, Moment::between_steps},
    {"tcc", "TCC", report::Pattern::tcc, Moment::between_steps},
    {"undo", "Undo log", report::Pattern::undo, Moment::between_steps},
    {"outbox", "Outbox", report::Pattern::outbox, Moment::before_publishing},
    {"half", "Half messages", report::Pattern::half, Moment::before_publishing},
}};

}  // namespace xatm::bench::blocking
