#include <fmt/format.h>

#include <fstream>
#include <regex>

#include "servers/fixture.hpp"
#include "support/job.hpp"
#include "support/others.hpp"

namespace xatm::test {
namespace {

class Files : public ManagerTest {
 protected:
  Receipt write(const std::string& name, std::string_view text,
                IfExists if_exists = IfExists::refuse) {
    return manager().run([&](Transaction& tx) {
      transfer(tx, ++number);
      NewFile{tx.on("out"), name, if_exists}.write(text);
    });
  }

  Outbound out{*this};
  int number = 0;
};

TEST_F(Files, AppearWholeOnlyOnCommit) {
  for (const int attempt : {1, 2}) {
    Transaction tx = begin_transfer(attempt);
    std::vector<NewFile> files;
    for (int file = 0; file < 40; ++file) {
      files.emplace_back(tx.on("out"), fmt::format("é {}.csv", file)).write({"a\0", 2});
    }
    for (const NewFile& file : files) {
      file.write("b");
    }
    for (const auto& entry : std::filesystem::recursive_directory_iterator{out.directory()}) {
      EXPECT_NE(entry.path().extension(), ".csv");
    }
    attempt == 1 ? tx.rollback() : void(tx.commit());
    EXPECT_EQ(out.names().size(), attempt == 1 ? 0U : 40U);
    EXPECT_EQ(out.staged(), Strings{});
  }
  EXPECT_EQ(out.read("é 0.csv"), std::string("a\0b", 3));
}

TEST_F(Files, NoNameLeavesTheDirectory) {
  for (const std::string& name : Strings{"",
                                         ".",
                                         "..",
                                         "../x",
                                         "/x",
                                         "a/b",
                                         ".xatm",
                                         "a\nb",
                                         {"a\0b", 3},
                                         std::string(256, 'x')}) {
    EXPECT_TRUE(
        caused_by(error_from<RolledBack>([&] { write(name, ""); }), Errc::usage, "file's name"));
  }
  const auto outside = write_file("outside", "kept");
  std::filesystem::create_symlink(outside, out.directory() / "link");
  EXPECT_EQ(error_from<RolledBack>([&] { write("link", "new"); }).server_code(), "EEXIST");
  write("link", "new", IfExists::replace);
  EXPECT_EQ(out.read("link"), "new");
  EXPECT_EQ(out.read("../outside"), "kept");
}

TEST_F(Files, NothingIsReplacedUnlessAsked) {
  Transaction late = begin_transfer(99);
  NewFile{late.on("out"), "pay"}.write("late");
  write("pay", "first");
  EXPECT_EQ(error_from<RolledBack>([&] { late.commit(); }).server_code(), "EEXIST");
  EXPECT_EQ(fate(99), Fate::absent);
  EXPECT_EQ(out.read("pay"), "first");
  write("pay", "second", IfExists::replace);
  EXPECT_EQ(out.read("pay"), "second");
  std::filesystem::create_directory(out.directory() / "folder");
  EXPECT_EQ(error_from<RolledBack>([&] { write("folder", "", IfExists::replace); }).server_code(),
            "EEXIST");
}

TEST_F(Files, APreparedNameIsKeptForItsTransaction) {
  config().lock_timeout = 100ms;
  config().finish_timeout = 100ms;
  manager();
  Trap& trap = ledger().proxy().hold(messages_to(Server::postgres).commit);
  Job job{config_file()};
  job.open().transfer(7);
  ASSERT_TRUE(trap.wait_for_hits());
  Transaction rival = manager().begin();
  NewFile{rival.on("out"), "7"}.write("rival");
  EXPECT_EQ(error_from<RolledBack>([&] { rival.commit(); }).code(), Errc::lock_timeout);

  std::ofstream{out.directory() / "7"} << "a stranger's";
  trap.release(Effect::pass);
  job.sync();
  EXPECT_EQ(job.told(7), Told::pending);
  EXPECT_TRUE(exited(xatm({"status"}), 3, "out: prepared"));
  EXPECT_EQ(out.read("7"), "a stranger's");
  std::filesystem::remove(out.directory() / "7");
  EXPECT_TRUE(eventually([&] { return out.read("7") == job.id_of(7); }));
}

TEST_F(Files, ADirectoryThatIsNotMountedIsRefused) {
  const std::string id = leave_in_doubt(Stage::decided).front();
  std::filesystem::rename(out.directory(), directory() / "away");
  EXPECT_TRUE(exited(xatm({"status"}), 3, "make or mount the directory"));
  std::filesystem::create_directory(out.directory());
  EXPECT_TRUE(exited(xatm({"recover"}), 4, "swapped database"));
  std::filesystem::rename(directory() / "away", out.directory());
  EXPECT_TRUE(exited(xatm({"recover"}), 0));
  EXPECT_EQ(out.read("1"), id);
}

TEST_F(Files, ARollbackOfWhatHasAppearedIsMixed) {
  const std::string id = leave_in_doubt(Stage::decided).front();
  const auto branch = out.directory() / ".xatm" / out.staged().at(0);
  std::filesystem::rename(branch / "0", out.directory() / "1");
  std::filesystem::remove_all(config().log);
  EXPECT_TRUE(
      exited(xatm({"resolve", id, "--rollback", "--yes"}), 3, "committed its branch by itself"));
  EXPECT_TRUE(exited(xatm({"adopt", "--yes"}), 4, "committed its branch by itself"));
  EXPECT_EQ(out.staged(), Strings{});
}

TEST_F(Files, EachStepIsFlushedBeforeTheNextReliesOnIt) {
  config().log = directory() / "log";
  first_run();
  Job job{config_file(),
          {"strace", "-f", "-y", "-o", directory() / "trace", "-e",
           "trace=fsync,fdatasync,rename,renameat2"}};
  ASSERT_TRUE(job.open().transfer(1).sync());
  job.finish();
  std::string steps;
  std::ifstream trace{directory() / "trace"};
  for (std::string line; std::getline(trace, line);) {
    for (const auto& [pattern, step] : {std::pair{R"(fsync.*\.open/0>)", "data "},
                                        {R"(fsync.*\.open/names>)", "names "},
                                        {R"(fsync.*\.open>)", "branch "},
                                        {R"(renameat2.*\.open")", "PREPARE "},
                                        {R"(fsync.*/\.xatm>)", "staging "},
                                        {R"(fdatasync.*\.mdb>)", "log "},
                                        {R"(renameat2.*/out/1")", "APPEAR "},
                                        {R"(fsync.*/out>)", "directory "}}) {
      steps += std::regex_search(line, std::regex{pattern}) ? step : "";
    }
  }
  EXPECT_TRUE(std::regex_search(
      steps, std::regex{"data names branch PREPARE staging (log )+APPEAR directory staging"}))
      << steps;
}

TEST_F(Files, ExecWritesAQuerysRowsAndACopy) {
  write_file("note", "a\r\nb");
  const Arguments exec{
      "exec",    "--on",
      "ledger",  R"(SELECT $1::text AS "a,b", '' AS empty, NULL AS nothing, -1.50 AS cents)",
      "--value", "+44 (0) \"20\"",
      "--into",  "out",
      "pay.csv", "--put",
      "out",     "note",
      "note"};
  EXPECT_TRUE(exited(xatm(exec), 0, "out: wrote pay.csv"));
  EXPECT_EQ(out.read("pay.csv"),
            "\"a,b\",empty,nothing,cents\n\"+44 (0) \"\"20\"\"\",\"\",,-1.50\n");
  EXPECT_EQ(out.read("note"), "a\r\nb");
  EXPECT_TRUE(exited(xatm(exec), 1, "exists already"));
  write_file("note", "c");
  EXPECT_TRUE(exited(
      xatm({"exec", "--put", "out", "note", "note", "--replace", "--on", "orders", "DO nothing"}),
      1));
  EXPECT_EQ(out.read("note"), "a\r\nb");
  EXPECT_TRUE(exited(xatm({"exec", "--put", "out", "note", "note", "--replace"}), 0));
  EXPECT_EQ(out.read("note"), "c");
  for (const char* formula : {"SELECT '=1+1'", "SELECT '@SUM(A1)'", "SELECT '-2+3+cmd|x'"}) {
    EXPECT_TRUE(
        exited(xatm({"exec", "--on", "orders", formula, "--into", "out", "x"}), 1, "as a formula"));
  }
  EXPECT_TRUE(exited(xatm({"exec", "--on", "out", "SELECT 1"}), 2, "cannot take that step"));
  EXPECT_TRUE(exited(xatm({"exec", "--into", "out", "x"}), 2, "no rows to write"));
  EXPECT_EQ(out.names(), (Strings{"note", "pay.csv"}));
}

TEST_F(Files, BatchWritesOneForEachChunk) {
  write_file("in.csv", "Number;Memo\n1;one\n2;=two\n3;three\n");
  Arguments batch{"batch",     "--run",   "r",      "--csv",  "in.csv",       "--into",
                  "ledger",    "journal", "--with", "number", "--chunk-size", "1",
                  "--rejects", "bad.csv", "--into", "out",    "pay.csv"};
  EXPECT_TRUE(exited(xatm(batch), 2, "put {} in it"));
  batch.back() = "pay-{}.csv";
  EXPECT_TRUE(exited(xatm(batch), 4, "2 applied"));
  EXPECT_TRUE(exited(xatm(batch), 4, "2 already done"));
  std::string all;
  for (const std::string& name : out.names()) {
    all += out.read(name).value();
  }
  EXPECT_EQ(all, "Number,Memo\n1,one\nNumber,Memo\n3,three\n");
  EXPECT_EQ(ledger().sql().text("SELECT SUM(number) FROM journal"), "4");
}

}  // namespace
}  // namespace xatm::test
