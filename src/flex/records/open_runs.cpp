#include "flex/records/open_runs.hpp"

#include "flex/records/parked.hpp"
#include "flex/records/run_layout.hpp"

namespace xatm::detail {

std::size_t count_open_flex_runs(const Records& records) {
  std::size_t count = 0;
  records.scan({&run_letter, 1}, [&](Records::Entry entry) {
    if (!entry.key.starts_with(run_letter)) {
      return Records::Visit::stop;
    }
    count += tables::parked.get(records, std::string{entry.key.substr(1)}) ? 0 : 1;
    return Records::Visit::next;
  });
  return count;
}

bool guards_flex_run(const Records& records, std::string_view stored_key,
                     const OnceRecord& record) {
  if (!stored_key.starts_with(run_once_mark) || parse_tx_id(record.transaction)) {
    return false;
  }
  if (!record.transaction.starts_with(run_format)) {
    return true;
  }
  const auto outcome = decode<KeptOutcome>(std::string_view{record.transaction}.substr(1));
  return records.get(run_letter + outcome.id).has_value();
}

}  // namespace xatm::detail
