#pragma once

#include <cstdint>
#include <string>

#include "flex/messages/membership.hpp"
#include "flex/messages/parked_parcels.hpp"
#include "flex/messages/station.hpp"

namespace xatm::detail {

/// Deletes a queue's rows from xatm_applied or xatm_notice, a page at a time: those that ended more
/// than `keep` ago, and whose parcels no broker, sender or ruling will deliver again.
class RowPruner {
 public:
  RowPruner(const Station& station, Queue queue, std::string_view table,
            const ParkedParcels& parked, const Membership& membership)
      : station_{station},
        queue_{std::move(queue)},
        table_{table},
        parked_{parked},
        membership_{membership} {}

  /// Returns whether another page follows; after the last it starts over.
  [[nodiscard]] bool prune_page();

 private:
  void drop_those_that_may_return(std::vector<Parcel>& parcels) const;

  const Station& station_;
  const Queue queue_;
  const std::string table_;
  const ParkedParcels& parked_;
  const Membership& membership_;
  std::int64_t after_time_ = 0;
  std::string after_id_;
};

}  // namespace xatm::detail
