/* runtime/core/run.c: wait_until against nesti_run_finish, which takes the lock only if it sees a
 * waiter. Two threads wait for two runs on the runtime's one condition variable. */
#include "flaw.pml"

#define FLAW_WAITERS_ARE_READ_FIRST 1
#define FLAW_BROADCAST_WITHOUT_THE_LOCK 2
#define FLAW_NO_LOOK_AFTER_COUNTING 3

bool is_finished[2];
bool is_sleeping[2];
bool is_locked;
byte waiters;

inline lock() {
  atomic { !is_locked -> is_locked = true }
}

proctype wait(byte me) {
  bool must_sleep;
  if
  :: !is_finished[me] ->
     lock();
     waiters++;
     must_sleep = flaw == FLAW_NO_LOOK_AFTER_COUNTING;
     do
     :: must_sleep || !is_finished[me] ->
        atomic { is_sleeping[me] = true; is_locked = false; must_sleep = false };
        !is_sleeping[me];
        lock()
     :: else -> break
     od;
     waiters--;
     is_locked = false
  :: else
  fi
}

proctype finish(byte me) {
  byte seen = waiters;
  is_finished[me] = true;
  if
  :: (flaw == FLAW_WAITERS_ARE_READ_FIRST -> seen : waiters) > 0 ->
     atomic {
       !is_locked || flaw == FLAW_BROADCAST_WITHOUT_THE_LOCK ->
       is_sleeping[0] = false;
       is_sleeping[1] = false
     }
  :: else
  fi
}

init {
  atomic { choose_flaw(); run wait(0); run wait(1); run finish(0); run finish(1) }
}
