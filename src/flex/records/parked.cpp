#include "flex/records/parked.hpp"

namespace xatm::detail {

std::string_view to_string(Parked::Pattern pattern) {
  switch (pattern) {
    case Parked::Pattern::saga: return "saga";
    case Parked::Pattern::tcc: return "tcc";
    case Parked::Pattern::undo: return "undo";
    case Parked::Pattern::message: return "message";
    case Parked::Pattern::half_message: return "half_message";
    case Parked::Pattern::notification: return "notification";
  }
  return "unknown";
}

void visit_parked(const Records& records, std::string_view prefix,
                  const std::function<Records::Visit(std::string_view id, Parked)>& visit) {
  const std::string from = tables::parked.letter + std::string{prefix};
  records.scan(from, [&](Records::Entry entry) {
    return entry.key.starts_with(from) ? visit(entry.key.substr(1), decode<Parked>(entry.value))
                                       : Records::Visit::stop;
  });
}

}  // namespace xatm::detail
