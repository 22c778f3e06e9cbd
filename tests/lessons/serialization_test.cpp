// The instruments of the lesson on serialization.

#include <gtest/gtest.h>

#include "lessons/serialization/transfers.hpp"
#include "lessons/serialization/workload.hpp"

namespace xatm::bench::serialization {
namespace {

class OneCustomer : public testing::Test {
 protected:
  /// Goes on until `enough` holds of all that was found, or for at most `turns`.
  Anomalies serve(const Level& level, int turns, bool (*enough)(const Anomalies&)) {
    Anomalies found;
    for (int turn = 0; turn < turns && !enough(found); ++turn) {
      teller_.take_turn(level, {4, Milliseconds{300}}, [&](std::size_t, Random& random) {
        return customers_.serve(level, 0, random);
      });
      found += customers_.take_anomalies();
    }
    return found;
  }

 private:
  Servers servers_;
  Bank bank_{servers_, {.delay = Milliseconds{2}}};
  Teller teller_{bank_};
  Customers customers_{bank_, teller_};
};

TEST_F(OneCustomer, ShowsBothAnomaliesAtTheWeakerLevels) {
  const auto both = [](const Anomalies& found) {
    return found.wrong_audits > 0 && found.duplicate_invoices > 0;
  };
  for (const Level& level : {read_committed, per_server}) {
    EXPECT_TRUE(both(serve(level, 100, both))) << level.name;
  }
}

TEST_F(OneCustomer, ShowsNoAnomalyAtSerializableOrStrict) {
  const auto plenty = [](const Anomalies& found) {
    return found.audits >= 30 && found.invoices >= 30;
  };
  for (const Level& level : {serializable, strict}) {
    const Anomalies found = serve(level, 100, plenty);
    EXPECT_TRUE(plenty(found)) << level.name;
    EXPECT_EQ(found.wrong_audits, 0U) << level.name;
    EXPECT_EQ(found.duplicate_invoices, 0U) << level.name;
  }
}

TEST(ServersOwnLevel, IsSerializableOnBoth) {
  const Servers servers;
  Bank bank{servers, {.accounts = 1}};
  Teller teller{bank};
  for (int use = 0; use < 2; ++use) {  // the second finds the sessions reset
    EXPECT_TRUE(teller.commit(per_server, [](Transaction& tx) {
      const Result mysql = tx.on(mysql_resource)
                               .query(
                                   "SHOW SESSION VARIABLES WHERE Variable_name IN "
                                   "('tx_isolation', 'transaction_isolation')");
      EXPECT_EQ(mysql[0][1].as<std::string>(), "SERIALIZABLE");
      const Result postgres = tx.on(postgres_resource).query("SHOW transaction_isolation");
      EXPECT_EQ(postgres[0][0].as<std::string>(), "serializable");
    }));
  }
}

TEST(SequentialRoundTrips, CountOverlappingOnesOnceAndLeaveOutOtherConnections) {
  const auto trip = [](const char* resource, int connection, const char* sql, int from, int to) {
    return RoundTrip{.resource = resource,
                     .connection = connection,
                     .statements = {sql},
                     .sent = Instant{std::chrono::milliseconds{from}},
                     .received = Instant{std::chrono::milliseconds{to}}};
  };
  EXPECT_EQ(sequential_round_trips({trip("mysql", 1, "UPDATE account", 0, 5),
                                    trip("postgres", 1, "UPDATE account", 6, 11),
                                    trip("mysql", 1, "XA PREPARE", 12, 19),
                                    trip("postgres", 1, "PREPARE TRANSACTION", 13, 18),
                                    trip("postgres", 2, "ROLLBACK", 20, 25)},
                                   "account"),
            3U);
}

}  // namespace
}  // namespace xatm::bench::serialization
