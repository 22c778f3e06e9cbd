#pragma once

#include "log/log.hpp"

namespace xatm::detail {

/// A record for each process, in a hosted log.
class TableBoard final : public Board {
 public:
  TableBoard(Log& log, Topic topic, Epoch own) : log_{log}, topic_{topic}, own_{own} {}
  ~TableBoard() override;

  void post(const std::string& note) override;
  [[nodiscard]] std::map<Epoch, std::string> read(Dead dead) const override;

 private:
  [[nodiscard]] char letter() const { return topic_ == Topic::waits ? 'w' : 'v'; }
  [[nodiscard]] Change change_to(Epoch epoch, const std::string& note) const;

  Log& log_;
  Topic topic_;
  Epoch own_;
  std::string posted_;
};

}  // namespace xatm::detail
