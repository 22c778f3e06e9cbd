/* The X/Open TX interface, by which a program marks out global transactions. The names and values
 * are those of "Distributed Transaction Processing: The TX Specification" (1995).
 *
 * Each thread has its own state. After a failure, xatm_last_error() in xatm.h has the reason. See
 * docs/guide/c.md. */
#ifndef TX_H
#define TX_H

#define TX_H_VERSION 0

/* NOLINTBEGIN(readability-identifier-naming) */

#ifdef __cplusplus
extern "C" {
#endif

#ifndef XIDDATASIZE /* xa.h has it too */
#define XIDDATASIZE 128
struct xid_t {
  long formatID;
  long gtrid_length;
  long bqual_length;
  char data[XIDDATASIZE];
};
typedef struct xid_t XID;
#endif

typedef long COMMIT_RETURN;
#define TX_COMMIT_COMPLETED 0
#define TX_COMMIT_DECISION_LOGGED 1

typedef long TRANSACTION_CONTROL;
#define TX_UNCHAINED 0
#define TX_CHAINED 1 /* Ending a transaction begins the next. */

typedef long TRANSACTION_TIMEOUT; /* In seconds; 0 for none. */

typedef long TRANSACTION_STATE;
#define TX_ACTIVE 0
#define TX_TIMEOUT_ROLLBACK_ONLY 1
#define TX_ROLLBACK_ONLY 2

struct tx_info_t {
  XID xid;
  COMMIT_RETURN when_return;
  TRANSACTION_CONTROL transaction_control;
  TRANSACTION_TIMEOUT transaction_timeout;
  TRANSACTION_STATE transaction_state;
};
typedef struct tx_info_t TXINFO;

/* Reads the file that $XATM_CONFIG names, recovers, and opens every switch for this thread. */
int tx_open(void);
int tx_close(void);
/* Starts a branch on every switch. */
int tx_begin(void);
int tx_commit(void);
int tx_rollback(void);
/* Returns 1 inside a transaction, and 0 outside. `info` may be null. */
int tx_info(TXINFO* info);
int tx_set_commit_return(COMMIT_RETURN when_return);
int tx_set_transaction_control(TRANSACTION_CONTROL control);
/* For the transactions that begin later. */
int tx_set_transaction_timeout(TRANSACTION_TIMEOUT timeout);

#define TX_NOT_SUPPORTED 1
#define TX_OK 0
#define TX_OUTSIDE (-1)
#define TX_ROLLBACK (-2)
#define TX_MIXED (-3)
#define TX_HAZARD (-4)
#define TX_PROTOCOL_ERROR (-5)
#define TX_ERROR (-6) /* Trying again may help. */
#define TX_FAIL (-7)
#define TX_EINVAL (-8)
#define TX_COMMITTED (-9)

/* Added to an ending's own code if the next chained transaction could not begin. */
#define TX_NO_BEGIN (-100)
#define TX_ROLLBACK_NO_BEGIN (TX_ROLLBACK + TX_NO_BEGIN)
#define TX_MIXED_NO_BEGIN (TX_MIXED + TX_NO_BEGIN)
#define TX_HAZARD_NO_BEGIN (TX_HAZARD + TX_NO_BEGIN)
#define TX_COMMITTED_NO_BEGIN (TX_COMMITTED + TX_NO_BEGIN)

#ifdef __cplusplus
}
#endif

/* NOLINTEND(readability-identifier-naming) */

#endif
