/* One transaction of xatm, from its owner's start until the log has forgotten both. docs/internals/model.md
 * ties each step to the code.
 *
 *   -DHOSTED         the log is a table in resource 0, whose branch is the decider
 *   -DRESOURCES=n    2 by default
 *   -DRECOVERERS=n   1 by default, besides the owner's own recovery
 *   -DBUG_...        a seeded bug, from the list in ./check
 *
 * Every d_step is one thing that happens at one place, so a process can be paused between any two.
 * Steps guarded by FAULT can happen any number of times, until the faults stop. */

#ifndef RESOURCES
#define RESOURCES 2
#endif
#ifndef RECOVERERS
#define RECOVERERS 1
#endif

/* Sets of branches are bit masks. Branch b is on resource b. */
#define ONLY(b) (1 << (b))
#define HAS(set, b) (((set) & ONLY(b)) != 0)
#define ADD(set, more) set = (set) | (more)
#define DROP(set, less) set = (set) & ~(less)
#define ALL (ONLY(RESOURCES) - 1)
#ifdef HOSTED
#define DECIDER ONLY(0)
#else
#define DECIDER 0
#endif
#define WRITERS (ALL & ~DECIDER)

bool calm;
#define FAULT (!calm)

#include "log.pml"
#include "servers.pml"
#include "recovery.pml"
#include "owner.pml"
#include "promises.pml"

init {
  byte p, b;
  atomic {
    run Promises();
    run Owner();
    run Disk();
    for (b : 0 .. RESOURCES - 1) {
      run Server(b);
      for (p : 0 .. RECOVERERS) { run Lane(p, b) }
    }
    for (p : 0 .. RECOVERERS) { run Recovery(p) }
  }
  d_step { calm = true; printf("the faults stop\n") }
}
