/* Serializable transactions across databases. The promise is that the dependencies among committed
 * transactions have no cycle. docs/internals/model.md says what is simplified, and why that is safe.
 *
 *   -DMYSQL          database 0 is MySQL; all others are PostgreSQL
 *   -DOPS=n          two transactions each read or write up to n times, as they like; 2 by default
 *   -DRING=a,b,c     instead three transactions: the first reads or writes rows a and b, the second b and
 *                    c, the third c and a. Database 0 has rows 0 and 1, the next 2 and 3, and so on
 *   -DDBS=n          2 by default
 *   -DSTRICT         one or more of the transactions are strict
 *   -DNO_RESTARTS    no server restarts
 *   -DNO_DEATHS      a witness dies only with its server
 *   -DCAN_COMMIT     looks for a run in which transactions that overlap and conflict all commit
 *   -DBUG_...        a seeded bug, from the list in ./check
 *
 * A run ends as soon as some transaction is bound to roll back. That one could only hinder the others,
 * so whatever they could do next, they also do in a run in which it never starts. */

#ifndef DBS
#define DBS 2
#endif
#ifndef OPS
#define OPS 2
#endif

/* Sets of transactions, databases, rows and steps are bit masks. */
#define ONLY(x) (1 << (x))
#define HAS(set, x) (((set) & ONLY(x)) != 0)
#define ADD(set, more) set = (set) | (more)
#define DROP(set, less) set = (set) & ~(less)
#define WHEN(condition, action) if :: (condition) -> action :: else fi
#define EACH(x, action) for (x : 0 .. TXNS - 1) { action }; x = 0
#define ALL (ONLY(TXNS) - 1)
#define OTHERS (ALL & ~ONLY(t))

#ifdef MYSQL
#define POSTGRES (ONLY(DBS) - 2)
#else
#define POSTGRES (ONLY(DBS) - 1)
#endif
#define ON_POSTGRES HAS(POSTGRES, d)

#ifdef RING
#define TXNS 3
#define NEIGHBOURS(a, b, c) (t == 0 -> ONLY(a) | ONLY(b) : (t == 1 -> ONLY(b) | ONLY(c) : ONLY(c) | ONLY(a)))
#define ROWS_IN(ring) NEIGHBOURS(ring)
#define MY_ROWS ROWS_IN(RING)
#define MAY_WRITE(row) (HAS(MY_ROWS, row) && !HAS(readers[row] | writers[row], t))
#define MAY_READ(row) MAY_WRITE(row)
#define MAY_VOTE (ops[t] == (MY_ROWS & (MY_ROWS - 1) -> 2 : 1))
#else
#define TXNS 2
#define MY_ROWS 255
/* A database's two rows are alike, so the first is used first. */
#define MAY_WRITE(row) (!HAS(writers[row], t) && ((row) == 2 * d || (readers[2 * d] | writers[2 * d]) != 0))
#define MAY_READ(row) (MAY_WRITE(row) && !HAS(readers[row], t))
#define MAY_VOTE (ops[t] > 0)
#endif

/* A branch's plan is a set of these steps, which it takes from the top down. */
#define MARK_1 1 /* Round one. */
#define PREPARE_1 2
#define MARK_2 4 /* Round two. */
#define PREPARE_2 8
#define END_READER 16
#define ALIVE 32
#define COMMIT_ONE_PHASE 64 /* The decision, if a branch makes it. */
#define COMMIT_PREPARED 128 /* Phase two. */
#define ROUND_ONE (MARK_1 | PREPARE_1)
#define ROUND_TWO (MARK_2 | PREPARE_2 | END_READER | ALIVE)

/* Steps of round two that do not wait for round one. */
#if defined(BUG_READERS_END_EARLY)
#define EARLY (MARK_2 | END_READER)
#elif defined(BUG_MYSQL_PREPARES_EARLY)
#define EARLY PREPARE_2
#elif defined(BUG_ALIVE_EARLY)
#define EARLY ALIVE
#else
#define EARLY 0
#endif

/* Steps that are not sent. */
#if defined(BUG_NO_ALIVE)
#define DROPPED ALIVE
#elif defined(BUG_NO_MARK)
#define DROPPED (MARK_1 | MARK_2 | ALIVE)
#elif defined(BUG_NO_MARK_ALONE)
#define DROPPED (used[t] == ONLY(d) -> MARK_2 | ALIVE : 0)
#else
#define DROPPED 0
#endif

#ifdef BUG_WRITER_NOT_PREPARED
#define ALONE (writing == ONLY(d))
#else
#define ALONE (used[t] == ONLY(d))
#endif

byte strict, finished;                             /* Sets of transactions. */
byte ops[TXNS], used[TXNS], wrote[TXNS];           /* A count, which voting fills; sets of databases. */
byte plans[TXNS * DBS];
byte working[DBS], prepared[DBS], committed[DBS];  /* Whose branch there is in that state. */
byte witnessed[DBS];                               /* Whose ALIVE would succeed. */
byte readers[2 * DBS], writers[2 * DBS];           /* Who has read or written the row. */
byte before[TXNS];                                 /* The dependencies: who must come before t. */
byte u, v;                                         /* Loop counters, which are 0 between steps. */
bool failed;                                       /* Some transaction is bound to roll back. */
bool overlapped;                                   /* With CAN_COMMIT: PostgreSQL has noted an edge. */
bool serializable = true, conflicts_never_commit = true;

#define PLAN plans[t * DBS + d]
#define PLANNED (plans[t * DBS] | plans[t * DBS + 1] | plans[t * DBS + DBS - 1])
#define MAY_SKIP_MARK (HAS(strict, t) || DROPPED != 0)

#include "ssi.pml"

/* The work. MySQL may drop shared locks at PREPARE, so here it always does. */

#define OPEN (working[d] | prepared[d])
#ifdef BUG_NO_SHARED_TICKET
#define TICKET_IS_FREE (!HAS(strict, t) || (OPEN & strict) == 0)
#else
#define TICKET_IS_FREE ((OPEN & (HAS(strict, t) -> ALL : strict)) == 0)
#endif
#define HAS_ITS_TICKETS ((~used[t] & POSTGRES & (HAS(strict, t) -> POSTGRES : ONLY(d))) == 0)
#define AT_WORK (ops[t] < OPS)
#define VISIBLE (ON_POSTGRES -> SEES(t) : committed[d])
#define CAN_READ(row) (MAY_READ(row) && (ON_POSTGRES || (writers[row] & OPEN) == 0))
/* On PostgreSQL too, a write waits for an open writer, and it fails after one that it cannot see. */
#define CAN_WRITE(row) (MAY_WRITE(row) && (writers[row] & ~VISIBLE) == 0 && \
                        (ON_POSTGRES || (readers[row] & working[d] & OTHERS) == 0))

inline join() {
  ADD(working[d], ONLY(t));
  ADD(used[t], ONLY(d))
}

inline read(row) {
  printf("T%d: reads row %d\n", t, row);
  WHEN(ON_POSTGRES, check_read(row));
  ADD(before[t], writers[row] & VISIBLE);                                  /* wr */
  EACH(u, WHEN(HAS(writers[row] & ~VISIBLE, u), ADD(before[u], ONLY(t)))); /* rw */
  ADD(readers[row], ONLY(t));
  join(); ops[t]++
}

inline write(row) {
  printf("T%d: writes row %d\n", t, row);
  WHEN(ON_POSTGRES, check_write(row));
  ADD(before[t], (readers[row] | writers[row]) & OTHERS); /* rw and ww */
  ADD(writers[row], ONLY(t));
  ADD(wrote[t], ONLY(d));
  join(); ops[t]++
}

/* The promise. */

#define EDGE(a, b) HAS(before[b], a)
#if TXNS == 2
#define CYCLE (EDGE(0, 1) && EDGE(1, 0))
#else
#define CYCLE_FROM(a, b, c) (EDGE(a, b) && (EDGE(b, a) || EDGE(b, c) && EDGE(c, a)))
#define CYCLE (CYCLE_FROM(0, 1, 2) || CYCLE_FROM(0, 2, 1) || CYCLE_FROM(1, 2, 0))
#endif

inline check_promise() {
  serializable = !(finished == ALL && CYCLE);
  assert(serializable);
#ifdef CAN_COMMIT
  conflicts_never_commit = !(finished == ALL && overlapped && (TXNS == 3 || writers[0] == ALL));
  assert(conflicts_never_commit)
#endif
}

/* Only work adds dependencies, so a run that has no cycle when the work is over needs no more search. */
#ifdef CAN_COMMIT
#define WORTH_FOLLOWING (!failed)
#else
#define WORTH_FOLLOWING (!failed && (CYCLE || ops[0] < OPS || ops[1] < OPS || ops[TXNS - 1] < OPS))
#endif

/* The votes. */

/* A step waits for its branch's earlier steps, and for the earlier rounds of every branch. */
#define IS_NEXT(step) ((PLAN & (2 * (step) - 1)) == (step))
#define AWAITED(step) \
  ((step) & (ROUND_ONE | EARLY) -> 0 : ((step) & ROUND_TWO -> ROUND_ONE : ((step) - 1)))
#define DUE(step) (IS_NEXT(step) && (PLANNED & AWAITED(step)) == 0)

inline plan_branch() {
  if
  :: !HAS(used[t], d) -> skip
  :: HAS(used[t], d) && (HAS(strict, t) || !ON_POSTGRES) ->
     if
     :: !HAS(writing, d) -> PLAN = END_READER
     :: HAS(writing, d) && (writing == ONLY(d) || last_resource == d) -> PLAN = COMMIT_ONE_PHASE
     :: else -> PLAN = PREPARE_2 | COMMIT_PREPARED
     fi
  :: else ->
     if
     :: !HAS(writing, d) -> PLAN = MARK_2 | END_READER | ALIVE
     :: HAS(writing, d) && ALONE -> PLAN = MARK_2 | ALIVE | COMMIT_ONE_PHASE
     :: else -> PLAN = MARK_1 | PREPARE_1 | ALIVE | COMMIT_PREPARED
     fi;
     DROP(PLAN, DROPPED);
     WHEN(PLAN & (MARK_1 | MARK_2), ADD(witnessed[d], ONLY(t)))
  fi
}

/* Picks a witness on each PostgreSQL database, and plans the rest. */
proctype Transaction(byte t) provided WORTH_FOLLOWING {
  byte d, writing, last_resource;
end:
  atomic {
    MAY_VOTE -> writing = wrote[t];
    for (d : 0 .. DBS - 1) { /* A branch that only read need not have been declared a reader. */
      if
      :: HAS(used[t] & ~writing, d) -> ADD(writing, ONLY(d))
      :: true
      fi
    }
    select (last_resource : 0 .. DBS); /* DBS is none. */
    d_step {
      printf("T%d: starts to vote\n", t);
      for (d : 0 .. DBS - 1) { plan_branch() }
      ops[t] = OPS; used[t] = 0;
      d = 0; writing = 0; last_resource = 0
    }
  }
}

inline take(step) {
  DROP(PLAN, step);
  WHEN(PLANNED == 0 && !failed, ADD(finished, ONLY(t)); check_promise())
}

inline mark() {
  printf("T%d: MARK on database %d\n", t, d);
  WHEN(HAS(witnessed[d], t), add_witness_edge());
  ADD(wrote[t], ONLY(d))
}

inline prepare() {
  WHEN(ON_POSTGRES, check_prepare());
  DROP(working[d], ONLY(t));
  ADD(prepared[d], ONLY(t))
}

inline commit() {
  printf("T%d: COMMITS on database %d\n", t, d);
  ADD(committed[d], ONLY(t));
  WHEN(ON_POSTGRES, note_commit(HAS(wrote[t], d) || PLAN == COMMIT_PREPARED));
  DROP(working[d], ONLY(t));
  DROP(prepared[d], ONLY(t))
}

#define FIRST_STEP (PLAN & -PLAN)
#define COMMIT_IS_DUE (DUE(END_READER) || DUE(COMMIT_ONE_PHASE) || DUE(COMMIT_PREPARED))
/* PostgreSQL's plain COMMIT makes the checks of PREPARE first, and others can run in between. */
#define UNCHECKED (ON_POSTGRES && HAS(working[d], t))
#define READY (AT_WORK && HAS_ITS_TICKETS)

proctype Branch(byte t, d) provided WORTH_FOLLOWING {
end:
  do
  :: d_step {
       AT_WORK && ON_POSTGRES && !HAS(used[t], d) && TICKET_IS_FREE &&
       (HAS(strict, t) || (MY_ROWS & (3 << 2 * d)) != 0) ->
       printf("T%d: takes the ticket and a snapshot on database %d\n", t, d);
       join(); take_snapshot()
     }
  :: d_step { READY && CAN_READ(2 * d) -> read(2 * d) }
  :: d_step { READY && CAN_READ(2 * d + 1) -> read(2 * d + 1) }
  :: d_step { READY && CAN_WRITE(2 * d) -> write(2 * d) }
  :: d_step { READY && CAN_WRITE(2 * d + 1) -> write(2 * d + 1) }
  :: d_step { DUE(MARK_1) || DUE(MARK_2) -> mark(); take(FIRST_STEP) }
  :: d_step {
       DUE(PREPARE_1) || DUE(PREPARE_2) -> printf("T%d: prepares on database %d\n", t, d);
       prepare(); take(FIRST_STEP)
     }
  :: d_step {
       COMMIT_IS_DUE && UNCHECKED -> printf("T%d: starts to commit on database %d\n", t, d);
       prepare()
     }
  :: d_step { COMMIT_IS_DUE && !UNCHECKED -> commit(); take(FIRST_STEP) }
  :: d_step {
       DUE(ALIVE) && HAS(witnessed[d], t) -> printf("T%d: ALIVE on database %d\n", t, d);
       DROP(witnessed[d], ONLY(t)); take(ALIVE) /* From here on, only the witness's edge matters. */
     }
#ifndef NO_DEATHS
  /* Each transaction has a witness of its own, which is the least protection that it can have. */
  :: d_step {
       HAS(witnessed[d] | ssi[d].marked, t) -> printf("database %d: T%d's witness DIES\n", d, t);
       FAIL_IF(PLAN & ALIVE);
       DROP(witnessed[d], ONLY(t)); DROP(ssi[d].marked, ONLY(t))
     }
#endif
  od
}

/* A restart rolls back the branches at work, so only one that finds none leaves a run to follow.
 * On MySQL that one changes nothing, since the prepared branches have no shared locks left to lose. */
proctype Server(byte d) provided WORTH_FOLLOWING {
end:
  do
  :: d_step {
       working[d] == 0 -> printf("database %d: RESTARTS\n", d);
       witnessed[d] = 0; recover()
     }
  od
}

init {
  byte t, d;
  atomic {
#ifdef STRICT
    select (strict : 1 .. ALL);
#endif
    for (t : 0 .. TXNS - 1) {
      run Transaction(t);
      for (d : 0 .. DBS - 1) { run Branch(t, d) }
    }
#ifndef NO_RESTARTS
    for (d : 0 .. DBS - 1) { WHEN(ON_POSTGRES, run Server(d)) }
#endif
  }
}
