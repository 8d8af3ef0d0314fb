/* runtime/cpu/grid.c: the join of a spawn of several instances. `pending` starts at their number.
 * Each walk subtracts those that it finished, at its end; an instance that outlives its walk
 * subtracts itself. A walk that finished them all, or none, does not touch the count.
 *
 * The spawn must be freed exactly once, after every instance, and never be touched again. */
#include "flaw.pml"

#define FLAW_EMPTY_WALK_TOUCHES_THE_COUNT 1
#define FLAW_WALK_COUNTS_UNFINISHED_INSTANCES 2
#define FLAW_COUNT_IS_READ_AFTER_SUBTRACTING 3

#define INSTANCES 4

short pending = INSTANCES;
byte unclaimed = INSTANCES;
byte detached, finished;
bool is_freed;

inline free_spawn() {
  atomic { assert(!is_freed && finished == INSTANCES); is_freed = true }
}

inline subtract(amount) {
  atomic { assert(!is_freed); pending = pending - amount; left = pending };
  if
  :: (flaw == FLAW_COUNT_IS_READ_AFTER_SUBTRACTING -> pending : left) == 0 -> free_spawn()
  :: else
  fi
}

inline run_instance() {
  if
  :: finished++; mine++
  :: detached++; mine = mine + (flaw == FLAW_WALK_COUNTS_UNFINISHED_INSTANCES)
  fi
}

proctype worker() {
  short left;
  byte mine;
end_idle:
  do
  :: atomic { detached > 0 -> detached-- };
     finished++;
     subtract(1);
     left = 0
  :: atomic { unclaimed > 0 -> unclaimed-- };
     run_instance();
     do
     :: atomic { unclaimed > 0 -> unclaimed-- };
        run_instance()
     :: break /* Thieves have the rest, or it is parked. */
     od;
     if
     :: mine == INSTANCES -> free_spawn()
     :: mine == 0 && flaw != FLAW_EMPTY_WALK_TOUCHES_THE_COUNT
     :: else -> subtract(mine)
     fi;
     atomic { mine = 0; left = 0 }
  od
}

init {
  atomic { choose_flaw(); run worker(); run worker(); run worker() };
  is_freed
}
