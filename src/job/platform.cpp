#include "job/platform.hpp"

#include "log/lmdb/lmdb_log.hpp"
#include "resource/file/participant.hpp"
#include "resource/kinds.hpp"
#include "resource/sql/driver.hpp"
#include "resource/xa_switch/participant.hpp"

namespace xatm::detail {
namespace {

std::unique_ptr<Participant> real_participant(const ResourceConfig& config,
                                              const ConnectionSettings& settings) {
  switch (kind_of(config)) {
    case ResourceKind::files: return std::make_unique<files::FileParticipant>(settings);
    case ResourceKind::xa_switch: return std::make_unique<xa::SwitchParticipant>(settings);
    case ResourceKind::own: return std::make_unique<PlainParticipant>(settings);
    default: return make_driver(config, settings);
  }
}

}  // namespace

Platform Platform::real() {
  return {real_participant,
          [](const LogSettings& settings) { return std::make_unique<LmdbLocation>(settings); }};
}

}  // namespace xatm::detail
