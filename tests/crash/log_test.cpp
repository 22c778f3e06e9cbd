// Kills and disk errors at each system call that writes a decision, and the order of those calls.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>

#include "mishap.hpp"
#include "support/checks.hpp"
#include "support/transfer.hpp"

namespace xatm::test {
namespace {

struct LogRow {
  std::string name;
  LogFault fault;
};

std::vector<LogRow> log_rows() {
  std::vector<LogRow> rows;
  for (const auto& [harm, harm_name] : {std::pair{Harm::kill, "JobKilled"},
                                        {Harm::io_error, "IoError"},
                                        {Harm::disk_full, "DiskFull"}}) {
    for (const auto& [call, call_name] : {std::pair{LogCall::page_write, "PageWrite"},
                                          {LogCall::flush, "Flush"},
                                          {LogCall::meta_write, "MetaWrite"}}) {
      rows.push_back(
          {fmt::format("{}Before{}", harm_name, call_name), {call, Moment::before, harm}});
      rows.push_back({fmt::format("{}After{}", harm_name, call_name), {call, Moment::after, harm}});
    }
  }
  return rows;
}

class LogCrash : public testing::TestWithParam<LogRow>, protected Scene {
 protected:
  /// Runs transfer 1, and injects the row's fault while the reply to `message` is held back, so
  /// that it strikes the write that follows that message and not an earlier one.
  void transfer_with_fault_after(const char* message) {
    ASSERT_TRUE(job().open().sync()) << job().out();
    Trap& reply = ledger().proxy().hold(message, Moment::after);
    job().transfer_in_background(1);
    ASSERT_TRUE(reply.wait_for_hits()) << job().out();
    job().inject(GetParam().fault).sync();
    reply.release();
    ASSERT_TRUE(eventually([&] { return job().log_fault_reached(); })) << job().out();
  }

  Fate finish_and_recover() {
    const Finished end = job().finish();
    EXPECT_TRUE(exited(end, GetParam().fault.harm == Harm::kill ? killed_status : 0));
    EXPECT_EQ(end.err, "");
    EXPECT_TRUE(exited(xatm({"recover"}), 0));
    const Fate found = settled_fate(1);
    EXPECT_TRUE(is_true(job().told(1), found)) << end;
    return found;
  }
};

TEST_P(LogCrash, WritingTheDecision) {
  const LogFault& fault = GetParam().fault;
  ASSERT_NO_FATAL_FAILURE(transfer_with_fault_after(messages_to(Server::postgres).prepare));
  if (fault.harm == Harm::kill) {
    const bool written = fault.call == LogCall::meta_write && fault.moment == Moment::after;
    EXPECT_EQ(finish_and_recover(), written ? Fate::committed : Fate::absent);
    return;
  }

  ASSERT_TRUE(eventually([&] { return job().told(1) != Told::nothing; }));
  EXPECT_TRUE(contains(job().out(), fault.harm == Harm::disk_full ? " log_full: " : " log_io: "));
  if (fault.harm == Harm::io_error || fault.call == LogCall::meta_write) {
    EXPECT_EQ(job().told(1), Told::in_doubt) << "the write may have landed: " << job().out();
  }
  // The disk works again, so the job settles the transfer by itself and goes on.
  EXPECT_TRUE(eventually([&] { return prepared().empty(); })) << job().out();
  job().transfer(1 + account_count).sync();
  EXPECT_EQ(job().told(1 + account_count), Told::committed) << job().out();
  EXPECT_NE(finish_and_recover(), Fate::split);
}

TEST_P(LogCrash, ForgettingTheDecision) {
  ASSERT_NO_FATAL_FAILURE(transfer_with_fault_after(messages_to(Server::postgres).commit));
  EXPECT_EQ(finish_and_recover(), Fate::committed);
}

INSTANTIATE_TEST_SUITE_P(Table, LogCrash, testing::ValuesIn(log_rows()), row_name);

/// One letter for each traced call that matters: Prepare sent, log Written, log Flushed, Meta page
/// written through a synchronous descriptor, Commit sent.
std::string summarise(const std::filesystem::path& trace) {
  std::string letters;
  std::string meta_write = "no synchronous descriptor is open";
  std::ifstream file{trace};
  for (std::string line; std::getline(file, line);) {
    const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
    if (has("openat(") && has("/data.mdb") && has("O_DSYNC")) {
      meta_write = "pwrite64(" + line.substr(line.rfind("= ") + 2);
    } else if (has("XA PREPARE") || has("PREPARE TRANSACTION")) {
      letters += 'P';
    } else if (has("XA COMMIT") || has("COMMIT PREPARED")) {
      letters += 'C';
    } else if (has(meta_write)) {
      letters += 'M';
    } else if (has("/data.mdb>") && has("fdatasync(")) {
      letters += 'F';
    } else if (has("/data.mdb>") && !has("openat(") && !letters.ends_with('W')) {
      letters += 'W';
    }
  }
  return letters;
}

// Calls are listed as they return. The delay lets a commit that does not wait for the flush
// overtake it. LeakSanitizer cannot work under ptrace.
Arguments traced_into(const std::filesystem::path& trace) {
  return {"strace",
          "--follow-forks",
          "--successful-only",
          "--decode-fds=path",
          "--string-limit=4000",
          "--output=" + trace.string(),
          "--env=ASAN_OPTIONS=detect_leaks=0",
          "--trace=openat,write,writev,pwrite64,fdatasync,sendto,sendmsg",
          "--inject=fdatasync,pwrite64:delay_enter=10ms"};
}

TEST(SystemCalls, FlushTheDecisionBeforeAnyBranchIsToldToCommit) {
  Rig rig;
  rig.first_run();
  const std::filesystem::path trace = rig.directory() / "trace";
  Job job{rig.config_file(), traced_into(trace)};
  ASSERT_TRUE(exited(job.open().transfer(1).finish(), 0, "told 1 committed"));

  const std::string calls = summarise(trace);
  const std::size_t first = calls.find('P');
  ASSERT_NE(first, std::string::npos) << calls;
  EXPECT_EQ(calls.substr(first, calls.rfind('C') + 1 - first), "PPWFMCC") << calls;
}

TEST(SystemCalls, FlushARetractedMetaPageBeforeItsCommitsPagesAreUsedAgain) {
  Rig rig;
  rig.first_run();
  const std::filesystem::path trace = rig.directory() / "trace";
  Job job{rig.config_file(), traced_into(trace)};
  ASSERT_TRUE(job.open().sync()) << job.out();
  Trap& vote = rig.ledger().proxy().hold(messages_to(Server::postgres).prepare, Moment::after);
  job.transfer_in_background(1);
  ASSERT_TRUE(vote.wait_for_hits()) << job.out();
  job.inject({LogCall::meta_write, Moment::after, Harm::io_error}).sync();
  vote.release();
  ASSERT_TRUE(eventually([&] { return job.told(1) == Told::in_doubt && rig.prepared().empty(); }));
  ASSERT_TRUE(exited(job.finish(), 0));

  // The decision's commit; LMDB's retraction and its flush; and only then the next commit.
  EXPECT_TRUE(contains(summarise(trace),
                       "PWFM"
                       "WF"
                       "WFM"));
}

}  // namespace
}  // namespace xatm::test
