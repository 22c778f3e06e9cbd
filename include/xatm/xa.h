/* The X/Open XA interface, between a transaction manager and a resource manager. The names and
 * values are those of "Distributed Transaction Processing: The XA Specification" (1991). The guard
 * is the usual one, so that a vendor's own copy may be included as well. */
#ifndef XA_H
#define XA_H

/* NOLINTBEGIN(readability-identifier-naming) */

#ifdef __cplusplus
extern "C" {
#endif

#ifndef XIDDATASIZE /* tx.h has it too */
#define XIDDATASIZE 128
/* Names a branch. A formatID of -1 means none. `data` holds the gtrid, and then the bqual. */
struct xid_t {
  long formatID;
  long gtrid_length;
  long bqual_length;
  char data[XIDDATASIZE];
};
typedef struct xid_t XID;
#endif

#define MAXGTRIDSIZE 64
#define MAXBQUALSIZE 64
#define RMNAMESZ 32     /* with its NUL */
#define MAXINFOSIZE 256 /* of an open or close string, with its NUL */

/* What a resource manager exports. */
struct xa_switch_t {
  char name[RMNAMESZ];
  long flags;
  long version;
  int (*xa_open_entry)(char* info, int rmid, long flags);
  int (*xa_close_entry)(char* info, int rmid, long flags);
  int (*xa_start_entry)(XID* xid, int rmid, long flags);
  int (*xa_end_entry)(XID* xid, int rmid, long flags);
  int (*xa_rollback_entry)(XID* xid, int rmid, long flags);
  int (*xa_prepare_entry)(XID* xid, int rmid, long flags);
  int (*xa_commit_entry)(XID* xid, int rmid, long flags);
  int (*xa_recover_entry)(XID* xids, long count, int rmid, long flags);
  int (*xa_forget_entry)(XID* xid, int rmid, long flags);
  int (*xa_complete_entry)(int* handle, int* result, int rmid, long flags);
};

/* The flags of a switch. */
#define TMNOFLAGS 0x00000000L
#define TMREGISTER 0x00000001L /* It registers dynamically, which xatm refuses. */
#define TMNOMIGRATE 0x00000002L
#define TMUSEASYNC 0x00000004L

/* The flags of a call. */
#define TMASYNC 0x80000000L
#define TMONEPHASE 0x40000000L
#define TMFAIL 0x20000000L
#define TMNOWAIT 0x10000000L
#define TMRESUME 0x08000000L
#define TMSUCCESS 0x04000000L
#define TMSUSPEND 0x02000000L
#define TMSTARTRSCAN 0x01000000L
#define TMENDRSCAN 0x00800000L
#define TMMULTIPLE 0x00400000L
#define TMJOIN 0x00200000L
#define TMMIGRATE 0x00100000L

/* The branch has been rolled back, or can only be, for these reasons. */
#define XA_RBBASE 100
#define XA_RBROLLBACK XA_RBBASE
#define XA_RBCOMMFAIL (XA_RBBASE + 1)
#define XA_RBDEADLOCK (XA_RBBASE + 2)
#define XA_RBINTEGRITY (XA_RBBASE + 3)
#define XA_RBOTHER (XA_RBBASE + 4)
#define XA_RBPROTO (XA_RBBASE + 5)
#define XA_RBTIMEOUT (XA_RBBASE + 6)
#define XA_RBTRANSIENT (XA_RBBASE + 7)
#define XA_RBEND XA_RBTRANSIENT

#define XA_NOMIGRATE 9
#define XA_HEURHAZ 8 /* The resource manager may have ended the branch by itself. */
#define XA_HEURCOM 7 /* It has committed it by itself. */
#define XA_HEURRB 6  /* It has rolled it back by itself. */
#define XA_HEURMIX 5 /* It has done some of each. */
#define XA_RETRY 4   /* Nothing was done; call again. */
#define XA_RDONLY 3  /* The branch changed nothing, and is over. */
#define XA_OK 0
#define XAER_ASYNC (-2)
#define XAER_RMERR (-3)
#define XAER_NOTA (-4) /* There is no such branch. */
#define XAER_INVAL (-5)
#define XAER_PROTO (-6)
#define XAER_RMFAIL (-7) /* The resource manager is unavailable. */
#define XAER_DUPID (-8)
#define XAER_OUTSIDE (-9) /* The thread is in a local transaction of the resource manager. */

#ifdef __cplusplus
}
#endif

/* NOLINTEND(readability-identifier-naming) */

#endif
