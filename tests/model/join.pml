/* runtime/cpu/execute.c: a frame with two stages of three children. A child is run on its parent's
 * stack, where it may or may not finish, or is stolen. Children that finish elsewhere subtract one
 * from `pending`, even before the parent has added them.
 *
 * Each stage must end exactly once, after all its children, and leave `pending` at zero. */
#include "flaw.pml"

#define FLAW_COUNT_IS_NOT_ATOMIC 1
#define FLAW_PARENT_IGNORES_THE_SUM 2
#define FLAW_CHILD_TAKES_NEGATIVE_FOR_ZERO 3
#define FLAW_UNFINISHED_CHILD_IS_NOT_HANDED_OVER 4

#define CHILDREN 3
#define STAGES 2

short pending;
byte stage = 1;
byte in_deque, detached, finished;

inline add(amount) {
  if
  :: flaw == FLAW_COUNT_IS_NOT_ATOMIC -> sum = pending + amount; pending = sum
  :: else -> atomic { pending = pending + amount; sum = pending }
  fi
}

/* Each worker may come to carry the frame on. */
proctype worker(bool has_frame) {
  short sum;
  byte unfinished;
  if
  :: has_frame -> goto begin_stage
  :: else
  fi;
end_idle:
  if
  :: atomic { in_deque > 0 -> in_deque-- }
  :: atomic { detached > 0 -> detached-- }
  fi;
  finished++;
  assert(stage <= STAGES);
  add(-1);
  if
  :: sum == 0 || (sum < 0 && flaw == FLAW_CHILD_TAKES_NEGATIVE_FOR_ZERO) -> goto finish_stage
  :: else -> sum = 0; goto end_idle
  fi;

begin_stage:
  atomic { in_deque = CHILDREN; unfinished = CHILDREN };
  do
  :: atomic { in_deque > 0 -> in_deque-- };
     if
     :: finished++; unfinished--
     :: detached++; unfinished = unfinished - (flaw == FLAW_UNFINISHED_CHILD_IS_NOT_HANDED_OVER)
     fi
  :: break /* The deque is empty, or the stack too deep. */
  od;
  if
  :: unfinished != 0 ->
     add(unfinished);
     if
     :: sum != 0 || flaw == FLAW_PARENT_IGNORES_THE_SUM -> sum = 0; unfinished = 0; goto end_idle
     :: else
     fi
  :: else
  fi;

finish_stage:
  atomic { assert(finished == CHILDREN && pending == 0); finished = 0; stage++ };
  if
  :: stage <= STAGES -> goto begin_stage
  :: else -> goto end_idle
  fi
}

init {
  atomic { choose_flaw(); run worker(true); run worker(false); run worker(false) };
  stage > STAGES
}
