#include "harness/decoder.hpp"

#include <gtest/gtest.h>

namespace xatm::bench {
namespace {

TEST(Decoder, PassesOverValuesThatAreSentAsVariables) {
  const std::string query =
      "\x03SET @xatm_sql = _utf8mb4 X'444f203f2c3f'; PREPARE p FROM @xatm_sql;"
      "SET @xatm_sql = NULL,@xatm_0=_utf8mb4 X'61',@xatm_1=_binary X'62';"
      "EXECUTE p USING @xatm_0,@xatm_1;";
  const std::string header{static_cast<char>(query.size()), 0, 0, 0};
  EXPECT_EQ(Decoder{Server::mysql}.request(header + query), std::vector<std::string>{"DO ?,?"});
}

}  // namespace
}  // namespace xatm::bench
