/* runtime/cpu/deque.c and nestrt/detail/cpu_entries.h: pops that have no fence beyond the window,
 * the reversal that puts children in source order, and a thief that demands more positions. The
 * window is one position wide. nesti_cpu_claim_instance is a pop and a push.
 * deque.pml has the ring and the families.
 *
 * The owner's plain stores pass through a store buffer, as on x86. Every record must be taken
 * exactly once. */
#include "flaw.pml"

#define FLAW_THIEF_IGNORES_THE_WINDOW 1
#define FLAW_THIEF_READS_THE_BOTTOM_FIRST 2
#define FLAW_DEMAND_HAS_NO_KERNEL_FENCE 3
#define FLAW_OWNER_LOOKS_ONLY_AT_ITS_WINDOW 4
#define FLAW_OWNER_LOOKS_BEFORE_LOWERING 5
#define FLAW_REVERSAL_DOES_NOT_CONTEST_THE_TOP 6

#define RECORDS 3
#define BOTTOM 0
#define WINDOW_END 1
#define FIRST_SLOT 2 /* Positions begin here, so each is its slot's place in memory. */

byte memory[8];
byte own[8]; /* As the owner sees it. */
chan buffer = [2] of { byte, byte };
byte top = FIRST_SLOT, demanded = FIRST_SLOT + 1, granted;
bool is_taken[RECORDS + 1];

#define store(place, value) atomic { buffer ! place, value; own[place] = value }
#define take(record) assert(record != 0 && !is_taken[record]); is_taken[record] = true

proctype drain() {
  byte place, value;
end:
  do
  :: d_step { buffer ? place, value; memory[place] = value; place = 0; value = 0 }
  od
}

/* Sets is_private if the pop needs no fence. */
inline lower_bottom() {
  is_private = flaw == FLAW_OWNER_LOOKS_BEFORE_LOWERING && first >= demanded;
  store(BOTTOM, first);
  is_private = is_private || first >= (flaw == FLAW_OWNER_LOOKS_ONLY_AT_ITS_WINDOW -> own[WINDOW_END] : demanded)
}

/* Follows each move of the top. */
#define demand_next(taken) demanded = (demanded < taken + 2 -> taken + 2 : demanded)

inline pop() {
  first = own[BOTTOM] - 1;
  lower_bottom();
  if
  :: is_private -> take(own[first])
  :: else ->
     atomic { empty(buffer) || top >= first; seen = top };
     if
     :: seen < first -> take(own[first])
     :: else ->
        if
        :: atomic { seen == first && top == first && empty(buffer) -> top++; take(own[first]) };
           demand_next(first)
        :: seen != first || top != first
        fi;
        store(BOTTOM, first + 1)
     fi
  fi
}

/* Of the newest two. Where they are private, this is also how a pair's first child is taken. */
inline reverse() {
  atomic { end = own[BOTTOM]; first = end - 2 };
  lower_bottom();
  if
  :: is_private -> seen = 0
  :: else -> atomic { empty(buffer); seen = top }
  fi;
  if
  :: seen < first || (seen == first && flaw == FLAW_REVERSAL_DOES_NOT_CONTEST_THE_TOP) ->
     seen = own[first];
     store(first, own[first + 1]);
     store(first + 1, seen)
  :: else ->
     if
     :: atomic { seen < end && top == seen -> top++ };
        demand_next(seen);
        store(end, own[seen]);
        end++
     :: else
     fi
  fi;
  store(BOTTOM, end)
}

proctype owner() {
  byte pushed, first, end, seen;
  bool is_private, has_reversed;
  do
  :: if
     :: pushed < RECORDS ->
        atomic { pushed++; end = own[BOTTOM] };
        store(end, pushed);
        store(BOTTOM, end + 1)
     :: pop()
     :: atomic { own[WINDOW_END] != demanded -> seen = demanded }; /* On any slow path. */
        store(WINDOW_END, seen)
     :: !has_reversed && own[BOTTOM] >= FIRST_SLOT + 2 -> has_reversed = true; reverse()
     fi;
     atomic { first = 0; end = 0; seen = 0; is_private = false }
  :: atomic {
       top >= own[BOTTOM] && pushed == RECORDS && _nr_pr == 3 -> /* The thieves have ended. */
       for (seen : 1 .. RECORDS) { assert(is_taken[seen]) };
       break
     }
  od
}

inline demand() {
  atomic { demanded <= seen_top + 1 -> demanded = seen_top + 2 };
  (flaw == FLAW_DEMAND_HAS_NO_KERNEL_FENCE || len(buffer) == 0);
  granted = seen_top + 2
}

inline steal() {
  early_bottom = (flaw == FLAW_THIEF_READS_THE_BOTTOM_FIRST -> memory[BOTTOM] : 0);
  if
  :: seen_top < memory[WINDOW_END] || seen_top < granted || flaw == FLAW_THIEF_IGNORES_THE_WINDOW ->
     if
     :: seen_top < (flaw == FLAW_THIEF_READS_THE_BOTTOM_FIRST -> early_bottom : memory[BOTTOM]) ->
        record = memory[seen_top];
        if
        :: atomic { top == seen_top -> top++; take(record) };
           demand_next(seen_top)
        :: else
        fi
     :: else
     fi
  :: else
  fi
}

proctype thief(bool steals) {
  byte seen_top, early_bottom, record;
  do
  :: break
  :: seen_top = top;
     if
     :: steals -> steal()
     :: !steals -> demand(); break
     :: !steals -> break
     fi;
     atomic { seen_top = 0; early_bottom = 0; record = 0 }
  od
}

init {
  atomic {
    choose_flaw();
    memory[BOTTOM] = FIRST_SLOT;
    own[BOTTOM] = FIRST_SLOT;
    run drain();
    run owner();
    run thief(true);
    run thief(false)
  }
}
