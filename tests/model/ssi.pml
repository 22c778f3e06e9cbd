/* PostgreSQL's serializable snapshot isolation, by the rules of its predicate.c. An edge r -> w says
 * that r read a version which w, a concurrent transaction, replaced. Where a rule would cancel or
 * doom some transaction, the run has `failed`, so it does not matter which. */

typedef Ssi {
  byte sees[TXNS];  /* Who had committed when t took its snapshot. */
  byte out[TXNS];   /* The ends of the edges from t. */
  byte ahead[TXNS]; /* Who had prepared when t committed or, if t wrote nothing, took its snapshot. */
  byte marked;      /* Who has an edge from an open witness. */
  byte pivots;      /* Who committed after the end of one of its edges, or was prepared at a restart. */
}
Ssi ssi[DBS];

#define SEES(t) ssi[d].sees[t]
#define OUT(t) ssi[d].out[t]
/* A committed transaction still counts as prepared. */
#define PAST_PREPARE (prepared[d] | committed[d])
#define AHEAD_OF(t) (HAS(committed[d], t) -> ssi[d].ahead[t] : PAST_PREPARE)
#define FAIL_IF(condition) failed = failed || (condition)

/* OnConflict_CheckForSerializationFailure: no two edges in a row may end at an early preparer. */
inline add_edge(r, w) {
  if
  :: !HAS(OUT(r), w) ->
     FAIL_IF(HAS(ssi[d].pivots, w));
     FAIL_IF((OUT(w) & AHEAD_OF(r) & AHEAD_OF(w)) != 0);
     FAIL_IF(HAS(PAST_PREPARE, w) && HAS(ssi[d].marked, r));
     EACH(v, FAIL_IF(HAS(OUT(v), r) && HAS(PAST_PREPARE & AHEAD_OF(v), w)));
#ifdef CAN_COMMIT
     overlapped = true;
#endif
     ADD(OUT(r), ONLY(w))
  :: else
  fi
}

/* The same check for an edge from a witness, which is open, READ WRITE, and has no edge into it. */
inline add_witness_edge() {
  FAIL_IF((OUT(t) & PAST_PREPARE) != 0);
  ADD(ssi[d].marked, ONLY(t))
}

inline take_snapshot() {
  SEES(t) = committed[d];
  ssi[d].ahead[t] = (MAY_SKIP_MARK -> PAST_PREPARE : 0) /* MARK is a write. */
}

/* CheckForSerializableConflictOut. A read notices only the version after the one that it sees. */
#define UNSEEN(row) (writers[row] & ~SEES(t))
inline check_read(row) {
  EACH(u, WHEN(HAS(UNSEEN(row), u) && (UNSEEN(row) & SEES(u)) == 0, add_edge(t, u)))
}

/* CheckForSerializableConflictIn. A read has locked only the version that it saw. */
inline check_write(row) {
  EACH(u, WHEN(HAS(readers[row] & OTHERS & ~SEES(t), u) && (writers[row] & ~SEES(u)) == 0, add_edge(u, t)))
}

/* PreCommit_CheckForSerializationFailure: t may not be the first to prepare at the end of two edges. */
inline check_prepare() {
  EACH(u, WHEN(HAS(OUT(u), t) && !HAS(committed[d], u),
    FAIL_IF(HAS(ssi[d].marked, u));
    EACH(v, FAIL_IF(HAS(OUT(v), u) && !HAS(committed[d], v)))))
}

/* ReleasePredicateLocks, once t is in `committed`. Edges between committed transactions go. */
inline note_commit(as_writer) {
  WHEN(as_writer,
    ssi[d].ahead[t] = PAST_PREPARE;
    WHEN((OUT(t) & committed[d]) != 0, ADD(ssi[d].pivots, ONLY(t))));
  EACH(u, WHEN(HAS(committed[d], u), DROP(OUT(u), committed[d])));
  DROP(ssi[d].marked, ONLY(t))
}

/* predicatelock_twophase_recover. A prepared transaction keeps its read locks and loses its edges.
 * Flags stand in for them, which stop a reader of its writes but which check_prepare ignores. */
inline recover() {
  EACH(u, OUT(u) = 0);
  ssi[d].marked = 0;
  ssi[d].pivots = prepared[d]
}
