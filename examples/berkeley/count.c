/* A program of the X/Open kind, which knows only tx.h and its resource manager's own API. It adds
 * one to a counter in Berkeley DB, and prints it. $XATM_CONFIG names a file with:
 *
 *   [resources.store]
 *   url = "xa:///path/to/libberkeley_shim.so?switch=berkeley_switch"
 *   open = "/path/to/an/existing/directory" */

#define _DEFAULT_SOURCE /* NOLINT: db.h needs u_int. */

#include <db.h>
#include <stdio.h>
#include <tx.h>

static int add_one(DB* db, long* count) {
  DBT key = {.data = "count", .size = 5};
  DBT value = {.data = count, .ulen = sizeof *count, .flags = DB_DBT_USERMEM};
  const int found = db->get(db, NULL, &key, &value, DB_RMW);
  if (found != 0 && found != DB_NOTFOUND) {
    return found;
  }
  ++*count;
  value.size = sizeof *count;
  return db->put(db, NULL, &key, &value, 0);
}

int main(void) {
  DB* db = NULL;
  long count = 0;
  int code = tx_open();
  if (code == TX_OK) {
    code = db_create(&db, NULL, DB_XA_CREATE);
  }
  if (code == 0) {
    code = db->open(db, NULL, "count.db", NULL, DB_BTREE, DB_CREATE | DB_AUTO_COMMIT, 0600);
  }
  if (code == 0) {
    code = tx_begin();
  }
  if (code == TX_OK) {
    code = add_one(db, &count);
    const int ended = code == 0 ? tx_commit() : tx_rollback();
    code = code != 0 ? code : ended;
  }
  if (db != NULL) {
    db->close(db, 0);
  }
  tx_close();
  if (code != 0) {
    fprintf(stderr, "it failed with %d\n", code);
    return 1;
  }
  printf("%ld\n", count);
  return 0;
}
