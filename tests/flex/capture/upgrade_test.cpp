#include <boost/algorithm/string/replace.hpp>
#include <boost/crc.hpp>

#include "flex/capture/fixture.hpp"

namespace xatm::test {
namespace {

class CaptureUpgrade : public CaptureTest {
 protected:
  /// The table, with the triggers that the first release put on it.
  void capture_as_first_release() {
    outbox();
    db().create_table("item (id INT)");
    const std::string owner = config().name + '/' + config().name;
    const std::string key = owner + " changes item";
    boost::crc_optimal<64, 0x42F0E1EBA9EA3693> crc;
    crc.process_bytes(key.data(), key.size());
    const std::string name = fmt::format("xatm_capture_{:016x}", crc.checksum());
    if (server() == Server::postgres) {
      writer().run(fmt::format(
          "SET LOCAL ROLE {2}; CREATE FUNCTION {0}() RETURNS trigger LANGUAGE plpgsql SET "
          "search_path FROM CURRENT AS $$BEGIN INSERT INTO xatm_outbox (owner, id, topic, payload) "
          "VALUES ('{1}', gen_random_uuid()::text, 'changes', convert_to(jsonb_build_object("
          "'table', TG_TABLE_NAME, 'op', lower(TG_OP), 'old', to_jsonb(OLD), 'new', "
          "to_jsonb(NEW))::text, 'UTF8')); RETURN NULL; END$$; CREATE TRIGGER {0} AFTER INSERT OR "
          "UPDATE OR DELETE ON item FOR EACH ROW EXECUTE FUNCTION {0}()",
          name, owner, db().name()));
      return;
    }
    for (const std::string_view op : {"insert", "update", "delete"}) {
      writer().run(fmt::format(
          "CREATE TRIGGER {0}_{1} AFTER {1} ON item FOR EACH ROW INSERT INTO xatm_outbox (owner, "
          "id, topic, payload) VALUES ('{2}', UUID(), 'changes', JSON_OBJECT('table', 'item', "
          "'op', '{1}', 'old', {3}, 'new', {4}))",
          name, op, owner, op == "insert" ? "NULL" : "JSON_OBJECT('id', OLD.id)",
          op == "delete" ? "NULL" : "JSON_OBJECT('id', NEW.id)"));
    }
  }

  /// Makes each kind of change, and returns how many were refused. The rest are posted once.
  int write_and_check() {
    int refused = 0;
    for (const char* write : {"INSERT INTO item VALUES (1), (1)", "UPDATE item SET id = 2 LIMIT 1",
                              "DELETE FROM item LIMIT 1"}) {
      std::string sql = write;
      if (server() == Server::postgres) {
        boost::replace_first(sql, "LIMIT 1", "WHERE ctid = (SELECT ctid FROM item LIMIT 1)");
      }
      const std::string refusal = refusal_of(sql);
      EXPECT_TRUE(refusal.empty() || contains(refusal, "call capture() again")) << refusal;
      const std::size_t rows = sql.starts_with("INSERT") ? 2 : 1;
      EXPECT_EQ(take_payloads().size(), refusal.empty() ? rows : 0) << sql;
      refused += refusal.empty() ? 0 : 1;
    }
    return refused;
  }
};

TEST_P(CaptureUpgrade, TheFirstReleasesTriggersStillPostAndAreReplacedOrRemoved) {
  capture_as_first_release();
  EXPECT_EQ(write_and_check(), 0);
  capture();
  EXPECT_EQ(write_and_check(), 0);
  EXPECT_TRUE(
      contains(refusal_of(pick("ALTER TABLE item ADD late INT; DELETE FROM item", "TRUNCATE item")),
               "xatm captures"));
  outbox().stop_capture("item", "changes");
  writer().run("DELETE FROM item");
  EXPECT_EQ(take_payloads(), Strings{});
}

TEST_P(CaptureUpgrade, AnInterruptedCallNeitherDoublesNorLosesAChange) {
  bool interrupted = true;
  int nth = 0;
  while (interrupted && !HasFailure()) {
    SCOPED_TRACE(++nth);
    writer().run("DROP TABLE IF EXISTS item");
    outbox().stop_capture("item", "changes");
    capture_as_first_release();
    writer().run("INSERT INTO item VALUES (1)");
    take_payloads();
    Trap& cut = db().proxy().set(
        {.text = " TRIGGER ", .moment = Moment::after, .effect = Effect::cut, .nth = nth});
    try {
      capture();
      interrupted = false;
    } catch (const Error&) {
      EXPECT_EQ(cut.hits(), 1);
    }
    cut.release();
    write_and_check();
    capture();
    EXPECT_EQ(write_and_check(), 0);
  }
  EXPECT_EQ(nth, server() == Server::mysql ? 13 : 2);
}

INSTANTIATE_TEST_SUITE_P(On, CaptureUpgrade, both_servers, server_name);

}  // namespace
}  // namespace xatm::test
