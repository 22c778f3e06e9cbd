#include "cycles/checker.hpp"

#include <fmt/ranges.h>

#include "support/checks.hpp"

namespace xatm::test::cycles {
namespace {

struct Story {
  const char* name;
  const char* first;   // the steps of transaction 1, which commits
  const char* second;  // and of transaction 2
  const char* told;    // about the second
  const char* list_1;
  const char* list_2;
  const char* found;
};

constexpr Story stories[] = {
    {"Serial", "1+a 1?,a 1+b 2?", "1?,a,b 2+c", "committed", ",a,b", ",c", ""},
    {"WriteCycle", "1+a 2+b", "1+c 2+d", "committed", ",a,c", ",d,b",
     "1 -ww(1)-> 2; 2 -ww(2)-> 1; "},
    {"HalfSeen", "1?,a 2?", "1+a 2+b", "committed", ",a", ",b", "2 -wr(1)-> 1; 1 -rw(2)-> 2; "},
    {"WriteSkew", "1? 2+a", "2? 1+b", "committed", ",b", ",a", "1 -rw(1)-> 2; 2 -rw(2)-> 1; "},
    {"LostUpdate", "1? 1+a", "1+b", "committed", ",b,a", "", "2 -ww(1)-> 1; 1 -rw(1)-> 2; "},
    {"UnknownButStands", "1? 2+a", "2? 1+b", "unknown", ",b", ",a", "1 -rw(1)-> 2; 2 -rw(2)-> 1; "},
    {"UnknownAndAbsent", "1+a 2+b", "1?,a 2? 1+c", "unknown", ",a", ",b", ""},
    {"AbortedReader", "1+a 2+b", "1?,a 2?", "rolled_back", ",a", ",b", ""},
    {"Split", "", "1+a 2+b", "unknown", ",a", "", "lost append: b at key 2"},
    {"AbortedAppend", "", "1+a", "rolled_back", ",a", "", "aborted or repeated append: a at key 1"},
    {"RepeatedAppend", "1+a", "", "unknown", ",a,a", "", "aborted or repeated append: a at key 1"},
    {"AbortedRead", "1?,a", "1+a", "rolled_back", "", "",
     "aborted read or incompatible order: ,a at key 1"},
    {"OtherOrder", "1?,b", "1+a 1+b", "committed", ",a,b", "",
     "aborted read or incompatible order: ,b at key 1"},
    {"IntermediateRead", "1?,a", "1+a 1+b", "committed", ",a,b", "",
     "2 -wr(1)-> 1; 1 -rw(1)-> 2; intermediate read: ,a at key 1"},
};

class CycleChecker : public testing::TestWithParam<Story> {};

TEST_P(CycleChecker, Judges) {
  const Story& row = GetParam();
  const Findings findings =
      check(fmt::format("try 1 {}\ncommitted 1\ntry 2 {}\n{} 2\n", row.first, row.second, row.told),
            {{1, row.list_1}, {2, row.list_2}});
  EXPECT_EQ(fmt::format("{}{}", fmt::join(findings.cycles, ""), fmt::join(findings.violations, "")),
            row.found);
}

INSTANTIATE_TEST_SUITE_P(, CycleChecker, testing::ValuesIn(stories), row_name);

}  // namespace
}  // namespace xatm::test::cycles
