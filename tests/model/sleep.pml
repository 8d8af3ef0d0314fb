/* runtime/cpu/{idle,priority,schedule}.c: two workers, and a host that launches a run while it
 * launches another, or executes it in the place of a sleeping worker. A lost wake-up is a deadlock.
 *
 * The launched run pushes two children. The search tries it in three ways:
 * - A push may miss the lowered limit, and its owner runs what nobody steals. All must finish.
 * - A push is one step, and its owner waits until others have taken the other run and each child,
 *   so a sleeper must be woken.
 * - The same, but the children have priorities, and are added to the heap.
 * The timed second look only makes up for missed limits, and is left out. */
#include "flaw.pml"

#define FLAW_NO_LOOK_BEFORE_SLEEP 1
#define FLAW_LOOK_BEFORE_MARKING_ASLEEP 2
#define FLAW_LIMITS_ARE_NOT_LOWERED 3
#define FLAW_NO_LOOK_ON_RETURNING_A_WORKER 4
#define FLAW_NO_LOOK_ON_FINDING_WORK 5
#define FLAW_WOKEN_WORKER_IS_NOT_A_SEARCHER 6
#define FLAW_NO_LOOK_AT_HEAPS 7
#define FLAW_ADDING_TO_A_HEAP_WAKES_NOBODY 8

#define WORKERS 2
#define NOBODY WORKERS
#define AWAKE 0
#define ASLEEP 1
#define BORROWED 2

byte state[WORKERS] = ASLEEP;
byte asleep = WORKERS;
short searching;
bool is_locked;
bool is_limit_low[WORKERS] = true;
byte deque[WORKERS]; /* Its length, or with uses_heaps the heap's. */
bool is_launch_waiting, is_execute_waiting;
bool owner_waits, uses_heaps;
byte unfinished = 4;

inline lock() {
  atomic { !is_locked -> is_locked = true }
}

/* Two loads, not one. */
inline is_nobody_looking() {
  answer = asleep > 0;
  answer = answer && searching == 0
}

inline take_sleeper(new_state) {
  atomic {
    chosen = (state[0] == ASLEEP -> 0 : (state[1] == ASLEEP -> 1 : NOBODY));
    if
    :: chosen != NOBODY -> state[chosen] = new_state; asleep--
    :: else
    fi
  }
}

inline announce_work() {
  is_nobody_looking();
  if
  :: answer ->
     lock();
     is_nobody_looking();
     if
     :: answer ->
        take_sleeper(AWAKE);
        searching = searching + (flaw != FLAW_WOKEN_WORKER_IS_NOT_A_SEARCHER)
     :: else
     fi;
     atomic { is_locked = false; chosen = 0; answer = false }
  :: else
  fi
}

inline look_at(other) {
  is_limit_low[other] = is_limit_low[other] || flaw != FLAW_LIMITS_ARE_NOT_LOWERED;
  answer = answer || (deque[other] > 0 && !(uses_heaps && flaw == FLAW_NO_LOOK_AT_HEAPS))
}

inline watch_for_work() {
  is_nobody_looking();
  if
  :: answer ->
     answer = is_launch_waiting || is_execute_waiting;
     look_at(0);
     look_at(1);
     if
     :: answer -> announce_work()
     :: else
     fi
  :: else
  fi
}

inline watch_unless(omission) {
  if
  :: flaw != omission -> watch_for_work()
  :: else
  fi
}

inline mark_asleep(who) {
  atomic { !is_locked -> state[who] = ASLEEP; asleep++ }
}

inline push() {
  if
  :: uses_heaps ->
     deque[me]++;
     if
     :: flaw != FLAW_ADDING_TO_A_HEAP_WAKES_NOBODY -> announce_work()
     :: else
     fi
  :: !uses_heaps && is_limit_low[me] ->
     is_limit_low[me] = false;
     deque[me]++;
     announce_work()
  :: atomic { !uses_heaps && !is_limit_low[me] && owner_waits -> deque[me]++ }
  :: !is_limit_low[me] && !owner_waits -> deque[me]++
  fi
}

inline run_the_parent() {
  (!owner_waits || !is_execute_waiting);
  push();
  (!owner_waits || deque[me] == 0);
  push();
  (!owner_waits || deque[me] == 0);
  do
  :: atomic { deque[me] > 0 -> deque[me]--; unfinished-- }
  :: else -> break
  od
}

inline found_work() {
  searching--;
  watch_unless(FLAW_NO_LOOK_ON_FINDING_WORK)
}

/* A search may give up after any one round of looks, as it does when a caller wants its place. */
proctype worker(byte me) {
  bool answer;
  byte chosen;
end_asleep:
  state[me] == AWAKE && !is_locked;
search:
  if
  :: atomic { is_launch_waiting && !is_locked -> is_launch_waiting = false };
     found_work();
     run_the_parent()
  :: atomic { !is_launch_waiting && is_execute_waiting && !is_locked -> is_execute_waiting = false };
     found_work();
  :: !is_launch_waiting && !is_execute_waiting ->
     if
     :: atomic { deque[1 - me] > 0 -> deque[1 - me]-- };
        found_work()
     :: else -> goto sleep
     fi
  fi;
  atomic { unfinished--; searching++ };
  goto search;
sleep:
  if
  :: flaw == FLAW_LOOK_BEFORE_MARKING_ASLEEP -> searching--; watch_for_work(); mark_asleep(me)
  :: else -> mark_asleep(me); searching--; watch_unless(FLAW_NO_LOOK_BEFORE_SLEEP)
  fi;
  goto end_asleep
}

proctype launch() {
  bool answer;
  byte chosen;
  atomic { !is_locked -> is_launch_waiting = true };
  announce_work();
  unfinished == 0
}

proctype execute() {
  bool answer;
  byte chosen, borrowed;
  if
  :: atomic { !is_locked -> take_sleeper(BORROWED); borrowed = chosen; chosen = 0 }
  :: borrowed = NOBODY
  fi;
  if
  :: borrowed == NOBODY ->
     atomic { !is_locked -> is_execute_waiting = true };
     announce_work()
  :: else ->
     unfinished--;
     mark_asleep(borrowed);
     watch_unless(FLAW_NO_LOOK_ON_RETURNING_A_WORKER)
  fi
}

init {
  atomic {
    choose_flaw();
    if
    :: owner_waits = true
    :: owner_waits = true; uses_heaps = true
    :: skip
    fi;
    run worker(0);
    run worker(1);
    run launch();
    run execute()
  }
}
