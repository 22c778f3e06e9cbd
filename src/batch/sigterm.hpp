#pragma once

#include "base/time.hpp"

namespace xatm::detail {

/// While any of these exists, a SIGTERM that would have ended the process is put off. The last one
/// to go sends it again.
class SigtermWatch {
 public:
  explicit SigtermWatch(Millis patience);
  SigtermWatch(const SigtermWatch&) = delete;
  SigtermWatch& operator=(const SigtermWatch&) = delete;
  /// After a SIGTERM it waits for the other watches, though only for `patience`, since one of them
  /// may be waiting for this thread. It also returns if the process outlives the signal, as the
  /// first process of a container does.
  ~SigtermWatch();

  /// Whether a signal is being put off.
  [[nodiscard]] static bool arrived();

 private:
  struct Watches;
  static Watches*& of_this_process();

  Watches& all_;
  Millis patience_;
};

}  // namespace xatm::detail
