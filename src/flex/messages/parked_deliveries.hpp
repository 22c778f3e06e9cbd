#pragma once

#include <string>

#include "flex/messages/context.hpp"
#include "flex/records/parked.hpp"

namespace xatm::detail {

/// One queue's parked messages in the log. Each also stays open in the broker until it is ruled on,
/// and keeps its row in the database, if it has one. Thread-safe.
class ParkedDeliveries {
 public:
  /// `name` is what the operator sees.
  ParkedDeliveries(const MessageContext& context, Queue queue, Parked::Pattern pattern,
                   std::string name);

  void park(const Delivery& delivery, const std::string& reason) const;
  /// Parks word of messages of which there is no copy. Only dismissing it clears it.
  void report(const std::string& id, const std::string& reason) const { park({id}, reason); }
  [[nodiscard]] bool has(const std::string& id) const;
  /// Whether it is parked with its payload, rather than reported.
  [[nodiscard]] bool has_copy(const std::string& id) const;
  /// For a message that has got through after all.
  void unpark(const std::string& id) const;

  void obey_rulings() const;

 private:
  void obey(const std::string& key) const;

  const MessageContext& context_;
  const Queue queue_;
  const Parked::Pattern pattern_;
  const std::string name_;
  const std::string prefix_;
};

}  // namespace xatm::detail
