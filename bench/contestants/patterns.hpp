#pragma once

#include "contestants/contestant.hpp"

// A contestant for each pattern. Only make_contestant() calls these.
namespace xatm::bench {

std::unique_ptr<Contestant> make_local_contestant(Bank& bank, const ContestantOptions& options);
std::unique_ptr<Contestant> make_xa_contestant(Bank& bank, const ContestantOptions& options);
std::unique_ptr<Contestant> make_saga_contestant(Bank& bank, const ContestantOptions& options);
std::unique_ptr<Contestant> make_tcc_contestant(Bank& bank, const ContestantOptions& options);
std::unique_ptr<Contestant> make_undo_contestant(Bank& bank, const ContestantOptions& options);
std::unique_ptr<Contestant> make_outbox_contestant(Bank& bank, const ContestantOptions& options);
std::unique_ptr<Contestant> make_half_contestant(Bank& bank, const ContestantOptions& options);

}  // namespace xatm::bench
