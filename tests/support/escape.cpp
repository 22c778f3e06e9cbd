#include "support/escape.hpp"

#include <xatm/mysql.hpp>
#include <xatm/postgres.hpp>

namespace xatm::test {

void commit_on_loan(const Branch& branch) {
  with_postgres(branch, [](pqxx::transaction_base& work) { work.exec("CLOSE ALL; COMMIT"); });
}

void write_note_on_loan(const Branch& branch) {
  with_mysql(branch, [](MYSQL* handle) { mysql_query(handle, "INSERT INTO note VALUES (1)"); });
}

}  // namespace xatm::test
