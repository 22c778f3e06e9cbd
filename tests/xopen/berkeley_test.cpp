// Berkeley DB's own switch, and the shim in examples/berkeley. Each use is in a process of its own,
// since one that has the environment open cannot outlive another's crash.

#include <db.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include "servers/fixture.hpp"

namespace xatm::test {
namespace {

class Store {
 public:
  Store() {
    if (db_create(&db_, nullptr, DB_XA_CREATE) != 0 ||
        db_->open(db_, nullptr, "marks.db", nullptr, DB_BTREE, DB_CREATE | DB_AUTO_COMMIT, 0600) !=
            0) {
      throw std::runtime_error{"Berkeley DB does not open"};
    }
  }
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store() { db_->close(db_, 0); }

  void put(int number) {
    DBT key = key_for(number);
    if (db_->put(db_, nullptr, &key, &key, 0) != 0) {
      throw std::runtime_error{"Berkeley DB does not write"};
    }
  }
  bool has(int number) {
    DBT key = key_for(number);
    return db_->exists(db_, nullptr, &key, 0) == 0;
  }

 private:
  static DBT key_for(int& number) {
    DBT key{};
    key.data = &number;
    key.size = sizeof number;
    return key;
  }

  DB* db_ = nullptr;
};

class Berkeley : public ManagerTest {
 protected:
  Berkeley() {
    std::filesystem::create_directory(directory() / "store");
    config().finish_timeout = 200ms;
    store() = {.url = "xa://libdb-5.3.so?switch=db_xa_switch", .open = directory() / "store"};
  }

  ResourceConfig& store() { return config().resources["store"]; }
  void use_shim() { store().url = "xa://" XATM_SHIM "?switch=berkeley_switch"; }

  pid_t spawn(const std::function<bool(Manager&, Store&)>& job) {
    const pid_t child = ::fork();
    if (child == 0) {
      bool verdict = false;
      {
        Manager own{config()};
        Store marks;
        verdict = job(own, marks);
      }
      std::_Exit(verdict ? 0 : 1);
    }
    return child;
  }

  static int await(pid_t child) {
    int status = 0;
    ::waitpid(child, &status, 0);
    return status;
  }

  pid_t start_transfer(int number, Completion wish = Completion::committed) {
    return spawn([=](Manager& own, Store& marks) {
      Transaction tx = own.begin();
      tx.on("store");
      marks.put(number);
      transfer(tx, number);
      wish == Completion::committed ? void(tx.commit()) : tx.rollback();
      return true;
    });
  }

  bool is_marked(int number) {
    const int status = await(spawn([=](Manager& own, Store& marks) {
      Transaction tx = own.begin();
      tx.on("store");
      return marks.has(number);
    }));
    EXPECT_TRUE(WIFEXITED(status));
    return status == 0;
  }

  /// The store comes after "orders" in the transaction, so it has prepared, and not committed.
  void kill_after_decision(int number) {
    Trap& trap = orders().proxy().hold(messages_to(Server::mysql).commit);
    const pid_t child = spawn([=](Manager& own, Store& marks) {
      own.run([&](Transaction& tx) {
        transfer(tx, number);
        tx.on("store");
        marks.put(number);
      });
      return true;
    });
    ASSERT_TRUE(trap.wait_for_hits());
    ::kill(child, SIGKILL);
    await(child);
    trap.release(Effect::cut);
  }
};

TEST_F(Berkeley, ItsOwnSwitchCommitsAndRollsBackBesideBothServers) {
  EXPECT_EQ(await(start_transfer(1)), 0);
  EXPECT_EQ(await(start_transfer(2, Completion::rolled_back)), 0);
  EXPECT_TRUE(is_marked(1) && fate(1) == Fate::committed);
  EXPECT_TRUE(!is_marked(2) && fate(2) == Fate::absent);
}

TEST_F(Berkeley, AfterAKillItsRefusalIsUnfinishedWorkWhichTheShimFinishes) {
  kill_after_decision(1);
  EXPECT_TRUE(exited(xatm({"recover"}), 3, "answered xa_commit with XAER_PROTO"));
  EXPECT_EQ(fate(1), Fate::committed);
  EXPECT_TRUE(exited(xatm({"status"}), 3, "store: prepared"));
  use_shim();
  EXPECT_TRUE(exited(xatm({"recover"}), 0, "on 'store'"));
  EXPECT_TRUE(is_marked(1));
}

TEST_F(Berkeley, BehindTheShimItOutlastsAKillAtEachOfTheServersSteps) {
  use_shim();
  int number = 0;
  for (const Server server : {Server::mysql, Server::postgres}) {
    for (const auto message : {&Messages::statement, &Messages::prepare, &Messages::commit}) {
      for (const Moment moment : {Moment::before, Moment::after}) {
        Trap& trap = database(server).proxy().set(
            {.text = messages_to(server).*message, .moment = moment, .effect = Effect::hold});
        const pid_t child = start_transfer(++number);
        ASSERT_TRUE(trap.wait_for_hits());
        ::kill(child, SIGKILL);
        await(child);
        trap.release(Effect::cut);
        EXPECT_TRUE(eventually([&] { return exited(xatm({"recover"}), 0); }));
        EXPECT_EQ(is_marked(number), message == &Messages::commit) << number;
        EXPECT_EQ(fate(number), message == &Messages::commit ? Fate::committed : Fate::absent);
      }
    }
  }
}

TEST_F(Berkeley, BehindTheShimItOutlastsAKillAtEachOfItsOwnSteps) {
  use_shim();
  std::optional<Store> marks;
  const auto holds = [](int number) { return Store{}.has(number); };
  // A handle is opened outside any branch, which in the check only another thread is.
  const auto write = [&](Branch& /*branch*/, int number) {
    std::jthread{[&] { marks.emplace(); }}.join();
    marks->put(number);
  };
  EXPECT_EQ(check_conformance({[&] { return store(); }, write, holds}), Strings{});
}

}  // namespace
}  // namespace xatm::test
