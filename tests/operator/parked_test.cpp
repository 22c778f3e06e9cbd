// Parked work in status, retry and dismiss.

#include "admin/parked.hpp"

#include <fmt/format.h>

#include "admin/intervention.hpp"
#include "operator/fixture.hpp"

namespace xatm::test {
namespace {

using detail::Parked;

class ParkedWork : public OperatorTest {
 protected:
  ParkedWork() { first_run(); }

  void park(const Strings& ids, const std::string& text = "ship") {
    log()->write([&](detail::Records& records) {
      for (const std::string& id : ids) {
        detail::tables::parked.put(
            records, id,
            {Parked::Pattern::saga, text, text, text, detail::wall_time(), 20, "the payload"});
      }
    });
  }

  Parked stored(const std::string& id) {
    return log()->read([&](const detail::Records& records) {
      return detail::tables::parked.get(records, id).value();
    });
  }

  std::unique_ptr<detail::Log> log() { return detail::Job{config()}.log().open(); }
};

TEST_F(ParkedWork, WaitsForAPersonAndThenForTheJob) {
  park({"one", "two"});
  EXPECT_TRUE(printed(xatm({"status"}), 4, {"one is parked", "retry one", "dismiss two", "20"}));
  EXPECT_TRUE(exited(xatm({"recover"}), 4, "2 items are parked"));
  EXPECT_TRUE(exited(xatm({"retry", "one", "--reason", "mended"}), 0));
  EXPECT_EQ(status(4).each("/parked/items", "ruling"), (Strings{"none", "retry"}));
  EXPECT_TRUE(printed(xatm({"status", "--prometheus"}), 4,
                      {fmt::format("xatm_parked{{name=\"{}\"}} 1", config().name),
                       fmt::format("xatm_parked_ruled{{name=\"{}\"}} 1", config().name)}));

  EXPECT_TRUE(printed(xatm({"dismiss", "two"}), 4, {"steps stay", "needs confirmation"}));
  EXPECT_EQ(stored("two").ruling, Parked::Ruling::none);
  EXPECT_TRUE(exited(xatm({"dismiss", "two", "--yes"}), 0));
  EXPECT_TRUE(exited(xatm({"status"}), 3, "for the job"));
  EXPECT_EQ(stored("one").ruling, Parked::Ruling::retry);
  EXPECT_EQ(stored("two").ruling, Parked::Ruling::dismiss);
  EXPECT_EQ(stored("two").payload, "the payload");
  EXPECT_EQ(audit().each("/entries", "action"), (Strings{"retry", "dismiss"}));
  EXPECT_EQ(audit().each("/entries", "reason"), (Strings{"mended", ""}));
}

TEST_F(ParkedWork, ChangesNothingForABadIdAnotherRulingOrAWrongLog) {
  park({"one", "two", "three"});
  EXPECT_TRUE(exited(xatm({"retry", "two"}), 0));
  for (const std::string& id : {std::string{"on"}, std::string{}, std::string(5000, 'x')}) {
    EXPECT_TRUE(exited(xatm({"retry", "one", id}), 2, "nothing was changed"));
  }
  EXPECT_TRUE(exited(xatm({"dismiss", "one", "two", "--yes"}), 4, "already chosen to retry"));
  EXPECT_TRUE(exited(xatm({"retry", "two"}), 0));
  EXPECT_TRUE(exited(xatm({"dismiss", "three", "--yes"}), 0));
  EXPECT_TRUE(exited(xatm({"retry", "three"}), 4, "already chosen to dismiss"));
  const auto put_back = mislay_log();
  EXPECT_TRUE(exited(xatm({"retry", "one"}), 4, "missing log"));
  put_back();
  EXPECT_EQ(stored("one").ruling, Parked::Ruling::none);
  EXPECT_EQ(audit().each("/entries", "id"), (Strings{"two", "three"}));
}

TEST_F(ParkedWork, IsNotDismissedIfItWasParkedAgainDuringTheQuestion) {
  park({"one"});
  detail::Job job{config()};
  const detail::Operator slow{"someone", "", [this](const Strings&) { park({"one"}, "other"); }};
  EXPECT_THROW(detail::rule_on_parked(job, {"one"}, Parked::Ruling::dismiss, slow),
               detail::Refused);
  EXPECT_EQ(stored("one").ruling, Parked::Ruling::none);
}

TEST_F(ParkedWork, KeepsHostileTextAsText) {
  const std::string text = "\x1b[2J\"}\nxatm_status 0\\";
  const std::string id = "-it's $(id) \"x\"";
  park({id}, text + "\xff");
  for (const Arguments& words : std::vector<Arguments>{
           {"status"}, {"status", "--json"}, {"status", "--prometheus"}, {"dismiss", "--", id}}) {
    const Finished shown = xatm(words);
    EXPECT_EQ(shown.status, 4);
    EXPECT_EQ((shown.out + shown.err).find_first_of("\x1b\xff"), std::string::npos);
    EXPECT_FALSE(contains(shown.out, "\nxatm_status 0"));
  }
  const Json json = status(4);
  EXPECT_EQ(json["/parked/items/0/reason"], text + "\\xff");
  // Pasted into a shell, the suggested command names that id and does nothing else.
  const std::string pasted =
      "xatm() { '" + command({}).front() + "' \"$@\"; }; " + json["/parked/items/0/next"];
  EXPECT_TRUE(exited(run_command({"/bin/sh", "-c", pasted}), 0));
  EXPECT_EQ(stored(id).ruling, Parked::Ruling::retry);
}

TEST_F(ParkedWork, ListsAHundredAtATimeAndCountsAll) {
  Strings ids;
  for (int number = 1000; number < 1150; ++number) {
    ids.push_back(std::to_string(number));
  }
  park(ids);
  Arguments retry = status(4).each("/parked/items", "id");
  ASSERT_EQ(retry.size(), 100U);
  EXPECT_TRUE(exited(xatm({"status"}), 4, "50 more"));
  retry.insert(retry.begin(), "retry");
  EXPECT_TRUE(exited(xatm(retry), 0));
  const Json after = status(4);
  EXPECT_EQ(after["/parked/waiting"], "50");
  EXPECT_EQ(after["/parked/ruled"], "100");
  EXPECT_EQ(after["/parked/items/0/id"], "1100");
  EXPECT_EQ(after.each("/parked/items", "id").size(), 100U);
}

TEST_F(ParkedWork, OutlivesPruningAndTheAdoptionOfAMovedLog) {
  park({"one"});
  EXPECT_TRUE(exited(xatm({"exec", "--on", "orders", "DO 1", "--once", "key"}), 0));
  EXPECT_TRUE(exited(xatm({"prune", "--older-than", "1ms", "--yes"}), 0, "pruned 1 once key"));
  std::filesystem::copy(config().log, directory() / "moved");
  config().log = directory() / "moved";
  EXPECT_TRUE(printed(xatm({"adopt", "--yes"}), 4, {"xatm::flex", "adopted", "1 item is parked"}));
  EXPECT_EQ(status(4).each("/parked/items", "id"), Strings{"one"});
}

}  // namespace
}  // namespace xatm::test
