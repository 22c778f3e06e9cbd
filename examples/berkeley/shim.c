/* Berkeley DB 5.3's own switch forgets, in a crash, that it prepared a branch. It still lists the
 * branch, but answers xa_commit and xa_rollback with XAER_PROTO. This switch is the same, except
 * that it then finishes the branch through the native API. Its environment must be the only one in
 * the process. */

#define _DEFAULT_SOURCE /* NOLINT: db.h needs u_int. */

#include <db.h>
#include <pthread.h>
#include <string.h>
#include <xa.h>

extern const struct xa_switch_t db_xa_switch;
struct xa_switch_t berkeley_switch;

typedef enum { rolling_back, committing } Ending; /* NOLINT(readability-identifier-naming) */

/* A native scan takes a handle on each prepared branch, which must not end meanwhile. */
static pthread_rwlock_t endings = PTHREAD_RWLOCK_INITIALIZER;

static int finish_natively(const XID* xid, Ending ending) {
  DB* db = NULL;
  if (db_create(&db, NULL, DB_XA_CREATE) != 0) {
    return XAER_RMFAIL;
  }
  DB_ENV* env = db->get_env(db);
  db->close(db, 0);

  int code = XAER_NOTA;
  for (u_int32_t step = DB_FIRST; code == XAER_NOTA; step = DB_NEXT) {
    DB_PREPLIST one;
    long count = 0;
    if (env->txn_recover(env, &one, 1, &count, step) != 0) {
      return XAER_RMFAIL;
    }
    if (count == 0) {
      return XAER_RMFAIL; /* It has just refused the branch, so it does have it. */
    }
    if (memcmp(one.gid, xid->data, DB_GID_SIZE) != 0) {
      one.txn->discard(one.txn, 0);
    } else if (ending == committing) {
      code = one.txn->commit(one.txn, DB_TXN_SYNC) == 0 ? XA_OK : XAER_RMFAIL;
    } else {
      code = one.txn->abort(one.txn) == 0 ? XA_OK : XAER_RMFAIL;
    }
  }
  return code;
}

static int finish(XID* xid, int rmid, long flags, Ending ending) {
  pthread_rwlock_rdlock(&endings);
  int code = ending == committing ? db_xa_switch.xa_commit_entry(xid, rmid, flags)
                                  : db_xa_switch.xa_rollback_entry(xid, rmid, flags);
  pthread_rwlock_unlock(&endings);
  if (code == XAER_PROTO && flags == TMNOFLAGS) {
    pthread_rwlock_wrlock(&endings);
    code = finish_natively(xid, ending);
    pthread_rwlock_unlock(&endings);
  }
  return code;
}

static int commit(XID* xid, int rmid, long flags) { return finish(xid, rmid, flags, committing); }
static int roll_back(XID* xid, int rmid, long flags) {
  return finish(xid, rmid, flags, rolling_back);
}

__attribute__((constructor)) static void make_switch(void) {
  berkeley_switch = db_xa_switch;
  berkeley_switch.xa_commit_entry = commit;
  berkeley_switch.xa_rollback_entry = roll_back;
}
