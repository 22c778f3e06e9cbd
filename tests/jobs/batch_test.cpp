// What a batch reports, refuses and leaves behind when nobody kills it.

#include <sys/wait.h>

#include <atomic>
#include <csignal>

#include "fixture.hpp"

namespace xatm::test {
namespace {

std::string figures(const Summary& summary) {
  return fmt::format("{} = {} applied + {} skipped + {} aside + {} left", summary.total,
                     summary.applied, summary.already_done, summary.set_aside.size(),
                     summary.remaining());
}

std::vector<std::uint64_t> numbers_set_aside(const Summary& summary) {
  std::vector<std::uint64_t> numbers;
  for (const FailedItem& failed : summary.set_aside) {
    numbers.push_back(failed.number);
  }
  return numbers;
}

class Batches : public ImportTest {
 protected:
  std::string run(const Batch& batch) { return figures(manager().run_batch(batch)); }

  /// Runs `batch` until `items` are applied, and then asks it to stop.
  std::string run_until(Batch batch, std::uint64_t items) {
    std::stop_source source;
    batch.stop = source.get_token();
    batch.progress = [&](const Summary& now) {
      if (now.applied >= items) {
        source.request_stop();
      }
    };
    return run(batch);
  }

  void forbid(const std::string& numbers) {
    ledger().sql().run("ALTER TABLE entry ADD CONSTRAINT picky CHECK (number NOT IN (" + numbers +
                       "))");
  }
  void allow_all() { ledger().sql().run("ALTER TABLE entry DROP CONSTRAINT picky"); }
};

TEST_F(Batches, ARepeatDoesNoWork) {
  Batch batch = import_of(95);
  batch.workers = 3;
  EXPECT_EQ(run(batch), "95 = 95 applied + 0 skipped + 0 aside + 0 left");
  close_manager();
  batch.work = [](Transaction&, std::span<const Values>) { ADD_FAILURE() << "work was repeated"; };
  EXPECT_EQ(run(batch), "95 = 0 applied + 95 skipped + 0 aside + 0 left");
  expect_entries(95);
}

TEST_F(Batches, AnEmptyInputIsFinishedAtOnce) {
  EXPECT_EQ(run(import_of(0)), "0 = 0 applied + 0 skipped + 0 aside + 0 left");
  EXPECT_TRUE(exited(xatm({"status"}), 0, "nothing is unfinished"));
}

TEST_F(Batches, StopOnRequestShowInStatusAndResumeWithOtherSettings) {
  Batch batch = import_of(100);
  EXPECT_EQ(run_until(batch, 25), "100 = 30 applied + 0 skipped + 0 aside + 70 left");
  expect_entries(30);
  const Finished status = xatm({"status"});
  EXPECT_TRUE(exited(status, 0, "run \"import\" is unfinished"));
  EXPECT_TRUE(contains(status.out, "30 of 100"));
  EXPECT_TRUE(contains(xatm({"status", "--json"}).out, "\"import\""));

  batch.chunk_size = 7;
  batch.workers = 4;
  EXPECT_EQ(run(batch), "100 = 70 applied + 30 skipped + 0 aside + 0 left");
  expect_entries(100);
  EXPECT_FALSE(contains(xatm({"status"}).out, "import"));
}

TEST_F(Batches, SigtermLetsTheChunkUnderWayCommitAndThenEndsTheProcess) {
  Trap& third =
      ledger().proxy().set({.text = "INSERT INTO entry", .effect = Effect::hold, .nth = 3});
  Child job{batch_job()};
  job.send(Orders{100}.line());
  ASSERT_TRUE(third.wait_for_hits()) << job.out();
  ASSERT_EQ(::kill(job.pid(), SIGTERM), 0);
  third.release();
  const Finished end = job.finish();
  EXPECT_TRUE(exited(end, 128 + SIGTERM, "done 30"));
  EXPECT_FALSE(contains(end.out, "remaining")) << "run_batch() returned";
  expect_entries(30);
  EXPECT_EQ(prepared(), Strings{});
  EXPECT_EQ(run(import_of(100)), "100 = 70 applied + 30 skipped + 0 aside + 0 left");
}

std::atomic<int> sigterms_survived = 0;

/// Sends a SIGTERM for a batch to put off, and lets the process outlive its second sending.
void send_survivable_sigterm() {
  const int before = sigterms_survived;
  ASSERT_EQ(std::raise(SIGTERM), 0);
  ASSERT_NE(std::signal(SIGTERM, [](int) { ++sigterms_survived; }), SIG_ERR);
  EXPECT_EQ(sigterms_survived, before);
}

TEST_F(Batches, AProcessThatOutlivesSigtermIsToldAndItsNextBatchRuns) {
  sigterms_survived = 0;
  Batch batch = import_of(50);
  batch.work = [insert = batch.work](Transaction& tx, std::span<const Values> items) {
    send_survivable_sigterm();
    insert(tx, items);
  };
  EXPECT_TRUE(caused_by(error_from([&] { run(batch); }), Errc::interrupted, "40 of 50"));
  EXPECT_TRUE(eventually([] { return sigterms_survived == 1; }));
  ASSERT_NE(std::signal(SIGTERM, SIG_DFL), SIG_ERR);
  EXPECT_EQ(run(import_of(50)), "50 = 40 applied + 10 skipped + 0 aside + 0 left");
  expect_entries(50);
}

TEST_F(Batches, SigtermWaitsForTheChunksOfEveryBatch) {
  sigterms_survived = 0;
  Batch slow = import_of(50, {"ledger"});
  Batch quick = import_of(50, {"orders"});
  quick.name = "quick";
  quick.work = [insert = quick.work](Transaction& tx, std::span<const Values> items) {
    send_survivable_sigterm();
    insert(tx, items);
  };
  const auto outcome_of = [this](const Batch& batch) {
    return in_background([this, &batch] { return error_from([&] { run(batch); }).code(); });
  };
  manager();
  Trap& held = ledger().proxy().hold("INSERT INTO entry");
  auto slow_end = outcome_of(slow);
  EXPECT_TRUE(held.wait_for_hits());
  auto quick_end = outcome_of(quick);
  EXPECT_TRUE(eventually([&] { return entries("orders") == 10; }));
  EXPECT_EQ(quick_end.wait_for(200ms), std::future_status::timeout);
  EXPECT_EQ(sigterms_survived, 0);
  held.release();
  EXPECT_EQ(slow_end.get(), Errc::interrupted);
  EXPECT_EQ(quick_end.get(), Errc::interrupted);
  EXPECT_TRUE(eventually([] { return sigterms_survived == 1; }));
  ASSERT_NE(std::signal(SIGTERM, SIG_DFL), SIG_ERR);
  expect_entries(10);
}

TEST_F(Batches, DoNotShieldAForkedChildFromSigterm) {
  int status = 0;
  Batch batch = import_of(1);
  batch.work = [&](Transaction&, std::span<const Values>) {
    const pid_t child = ::fork();
    if (child == 0) {
      static_cast<void>(std::raise(SIGTERM));
      ::_exit(0);
    }
    ::waitpid(child, &status, 0);
  };
  run(batch);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) << status;
}

TEST_F(Batches, LeaveTheHandlingOfSigtermAsTheyFoundIt) {
  for (const auto handler : {SIG_IGN, SIG_DFL}) {
    ASSERT_NE(std::signal(SIGTERM, handler), SIG_ERR);
    run(import_of(1));
    EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), handler);
  }
}

TEST_F(Batches, ProgressRisesFromNothingToAllOneCallAtATime) {
  Batch batch = import_of(50);
  batch.workers = 4;
  std::vector<std::uint64_t> seen;
  std::atomic<int> inside = 0;
  batch.progress = [&](const Summary& now) {
    EXPECT_EQ(++inside, 1);
    EXPECT_GE(entries(), now.applied);
    seen.push_back(now.applied);
    --inside;
  };
  run(batch);
  EXPECT_EQ(seen, (std::vector<std::uint64_t>{0, 10, 20, 30, 40, 50}));
}

TEST_F(Batches, CountRetriesAndPendingItems) {
  config().finish_timeout = 100ms;
  Batch batch = import_of(20);
  Trap* outage = nullptr;
  batch.work = [&, calls = 0, insert = batch.work](Transaction& tx,
                                                   std::span<const Values> items) mutable {
    insert(tx, items);
    if (++calls == 1) {
      tx.on("ledger").script("DO $$ BEGIN RAISE serialization_failure; END $$");
    } else if (calls == 3) {
      outage = &ledger().proxy().on_every("COMMIT PREPARED", Effect::cut);
    }
  };
  const Summary summary = manager().run_batch(batch);
  EXPECT_EQ(summary.applied, 20U);
  EXPECT_EQ(summary.retried, 1U);
  EXPECT_EQ(summary.pending, 10U);
  ASSERT_NE(outage, nullptr);
  outage->release();
  EXPECT_TRUE(becomes_settled());
  expect_entries(20);
}

TEST_F(Batches, ACopyThatLosesPartOfItsChunkAppliesOnlyTheRest) {
  Batch slow = import_of(10);
  Batch quick = slow;
  quick.chunk_size = 4;
  slow.work = [&, first = true](Transaction& tx, std::span<const Values> items) mutable {
    quick.work(tx, items);
    if (std::exchange(first, false)) {
      run_until(quick, 1);
    }
  };
  EXPECT_EQ(run(slow), "10 = 6 applied + 4 skipped + 0 aside + 0 left");
  expect_entries(10);
}

TEST_F(Batches, RefuseOtherInputUnderTheSameName) {
  const auto batch_of = [](const std::vector<Values>& items) {
    Batch batch = import_of(0);
    batch.input = [items](const Batch::Emit& emit) {
      std::for_each(items.begin(), items.end(), emit);
    };
    batch.chunk_size = 1;
    return batch;
  };
  run_until(batch_of({{1}, {2}, {3}}), 1);
  for (const std::vector<Values>& other : {std::vector<Values>{{1}, {2}},
                                           {{1}, {2}, {3}, {4}},
                                           {{1}, {3}, {2}},
                                           {{1}, {2}, {4}},
                                           {{1}, {2}, {"3"}},
                                           {{1}, {2, 3}, {}}}) {
    EXPECT_TRUE(
        caused_by(error_from([&] { run(batch_of(other)); }), Errc::different_input, "import"));
  }
  expect_entries(1);
}

TEST_F(Batches, ApplyAndRecordNothingIfTheInputThrows) {
  Batch batch = import_of(30);
  batch.input = [valid = batch.input](const Batch::Emit& emit) {
    valid(emit);
    throw std::domain_error{"line 31 is no number"};
  };
  EXPECT_THROW(run(batch), std::domain_error);
  EXPECT_EQ(entries(), 0);
  EXPECT_EQ(run(import_of(5)), "5 = 5 applied + 0 skipped + 0 aside + 0 left");
}

TEST_F(Batches, StopAtAFailingItemAndNameIt) {
  forbid("17");
  const auto error = error_from<ItemFailed>([&] { run(import_of(30)); });
  EXPECT_EQ(error.failed().number, 17U);
  EXPECT_EQ(error.failed().item, Values{17});
  EXPECT_EQ(error.server_code(), "23514");
  EXPECT_TRUE(contains(error.cause(), "item 17 of run 'import'"));
  EXPECT_TRUE(contains(error.cause(), "picky"));
  expect_entries(16);
  allow_all();
  EXPECT_EQ(run(import_of(30)), "30 = 14 applied + 16 skipped + 0 aside + 0 left");
  expect_entries(30);
}

TEST_F(Batches, SetAsideAsManyItemsAsAllowedAndTryThemAgainNextTime) {
  forbid("1, 17, 18, 40");
  Batch batch = import_of(40);
  batch.max_set_aside = 3;
  EXPECT_EQ(error_from<ItemFailed>([&] { run(batch); }).failed().number, 40U);
  batch.max_set_aside = 4;
  batch.workers = 3;
  const Summary summary = manager().run_batch(batch);
  EXPECT_EQ(figures(summary), "40 = 0 applied + 36 skipped + 4 aside + 0 left");
  EXPECT_EQ(numbers_set_aside(summary), (std::vector<std::uint64_t>{1, 17, 18, 40}));
  EXPECT_EQ(entries("orders"), 36);
  allow_all();
  EXPECT_EQ(run(batch), "40 = 4 applied + 36 skipped + 0 aside + 0 left");
  expect_entries(40);
}

TEST_F(Batches, HandOverAndNameAnItemOfEveryType) {
  const Values item{nullptr,
                    true,
                    INT64_MIN,
                    UINT64_MAX,
                    0.1 + 0.2,
                    Decimal{"-1.50"},
                    std::string{"é\0\n", 4},
                    Bytes{std::byte{0}, std::byte{0xff}},
                    Timestamp{-1us}};
  const Batch batch{.name = "types",
                    .input = [&](const Batch::Emit& emit) { emit(item); },
                    .work =
                        [&](Transaction&, std::span<const Values> items) {
                          EXPECT_TRUE(items[0] == item);
                          throw std::domain_error{"no such customer"};
                        }};
  const auto error = error_from<ItemFailed>([&] { run(batch); });
  EXPECT_TRUE(error.failed().item == item);
  EXPECT_TRUE(contains(error.what(), "no such customer"));
}

TEST_F(Batches, ARerunTellsWhatAnEarlierRunLeftPending) {
  config().finish_timeout = 200ms;
  Trap& outage = ledger().proxy().on_every("COMMIT PREPARED", Effect::cut);
  run(import_of(7));
  close_manager();
  const Summary again = manager().run_batch(import_of(7));
  EXPECT_EQ(again.already_done, 7U);
  EXPECT_EQ(again.pending, 7U);
  outage.release();
  EXPECT_TRUE(becomes_settled());
  EXPECT_EQ(manager().run_batch(import_of(7)).pending, 0U);
  expect_entries(7);
}

TEST_F(Batches, BlameNoItemForAnOutage) {
  Batch batch = import_of(30);
  batch.max_set_aside = 30;
  Trap& outage =
      ledger().proxy().set({.text = "INSERT INTO entry", .effect = Effect::cut, .nth = 2});
  EXPECT_EQ(error_from<RolledBack>([&] { run(batch); }).code(), Errc::connection_lost);
  outage.release();
  EXPECT_EQ(run(batch), "30 = 20 applied + 10 skipped + 0 aside + 0 left");
  expect_entries(30);
}

TEST_F(Batches, RefuseBadSettingsBeforeAnythingIsRecorded) {
  const std::pair<const char*, void (*)(Batch&)> mistakes[] = {
      {"name", [](Batch& batch) { batch.name.clear(); }},
      {"256", [](Batch& batch) { batch.name.assign(257, 'x'); }},
      {"input", [](Batch& batch) { batch.input = nullptr; }},
      {"work", [](Batch& batch) { batch.work = nullptr; }},
      {"chunk_size", [](Batch& batch) { batch.chunk_size = 0; }},
      {"chunk_size", [](Batch& batch) { batch.chunk_size = SIZE_MAX; }},
      {"workers", [](Batch& batch) { batch.workers = 0; }},
      {"pool_size", [](Batch& batch) { batch.workers = 33; }},
      {"once", [](Batch& batch) { batch.options.once = "key"; }},
      {"timeout", [](Batch& batch) { batch.options.timeout = 0ms; }},
      {"legder", [](Batch& batch) { batch.options.read_only = {"legder"}; }}};
  for (const auto& [word, spoil] : mistakes) {
    Batch batch = import_of(5);
    spoil(batch);
    EXPECT_TRUE(contains(error_from([&] { run(batch); }).what(), word));
  }
  EXPECT_TRUE(exited(xatm({"status"}), 0, "nothing is unfinished"));
}

TEST_F(Batches, PruningByAgeKeepsUnfinishedRunsAndByNameDoesNot) {
  Batch finished = import_of(3, {"orders"});
  finished.name = "finished";
  const Batch unfinished = import_of(30, {"ledger"});
  run(finished);
  run_until(unfinished, 10);
  EXPECT_TRUE(exited(xatm({"prune", "--older-than", "1ms", "--yes"}), 0, "and 1 run"));
  EXPECT_EQ(run(finished), "3 = 3 applied + 0 skipped + 0 aside + 0 left");
  EXPECT_EQ(run_until(unfinished, 10), "30 = 10 applied + 10 skipped + 0 aside + 10 left");

  EXPECT_TRUE(exited(xatm({"prune", "--run", "imprt", "--yes"}), 2, "imprt"));
  EXPECT_TRUE(exited(xatm({"prune", "--run", "import"}), 4, "can run again"));
  EXPECT_TRUE(exited(xatm({"prune", "--run", "import", "--yes"}), 0, "and 1 run"));
  EXPECT_EQ(run(finished), "3 = 0 applied + 3 skipped + 0 aside + 0 left");
  EXPECT_EQ(run(unfinished), "30 = 30 applied + 0 skipped + 0 aside + 0 left");
}

TEST_F(Batches, StopIfTheirRunIsPrunedUnderThem) {
  Batch batch = import_of(30);
  batch.work = [&, insert = batch.work](Transaction& tx, std::span<const Values> items) {
    insert(tx, items);
    if (items[0] == Values{11}) {
      EXPECT_TRUE(exited(xatm({"prune", "--run", "import", "--yes"}), 0));
    }
  };
  EXPECT_TRUE(contains(error_from<RolledBack>([&] { run(batch); }).cause(), "pruned"));
  expect_entries(10);
}

}  // namespace
}  // namespace xatm::test
