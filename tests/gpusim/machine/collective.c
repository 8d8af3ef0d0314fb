/* Operations among the lanes of a warp. A lane waits until all live lanes of its member mask have
 * reached the same kind of operation with the same mask, even at another place in the code. */
#include "machine/warp.h"
#include "ptx/form.h"

/* Each waiting lane's operands, and then its results. */
typedef struct Meeting {
  const Form *forms[LANES];
  u32 members[LANES];
  u32 selectors[LANES], clamps[LANES];
  Lanes values[2]; /* the second is the other value of uninitialised data */
  Lanes results[2];
  u32 flags[2]; /* lanes whose second result is true */
} Meeting;

static void gather(Meeting *meeting, const Path *path) {
  const Frame *frame = path->frame;
  const Row *sources = path->next->sources;
  const u64 *members = row_of(frame, sources[0]), *values = row_of(frame, sources[1]);
  const u64 *selectors = row_of(frame, sources[2]), *clamps = row_of(frame, sources[3]);
  FOR_EACH_LANE(lane, path->lanes) {
    meeting->forms[lane] = path->next->form;
    meeting->members[lane] = (u32)members[lane];
    meeting->values[0][lane] = meeting->values[1][lane] = values[lane];
    meeting->selectors[lane] = (u32)selectors[lane];
    meeting->clamps[lane] = (u32)clamps[lane];
    if (!(members[lane] >> lane & 1)) {
      FAULT(lane, "bad member mask", "lane %u is not in the mask %#x of its own %s", lane,
            (u32)members[lane], path->next->form->spelling);
    }
  }
  FOR_EACH_LANE(lane, path->lanes & taint_of(frame, sources[1])) {
    meeting->values[1][lane] = other_value(frame, sources[1], lane);
  }
}

static void shuffle(Meeting *meeting, u32 group, Collective mode) {
  FOR_EACH_LANE(lane, group) {
    int self = (int)lane, selector = (int)(meeting->selectors[lane] & 31);
    int segment = (int)(meeting->clamps[lane] >> 8 & 31);
    int bound = (self & segment) | ((int)meeting->clamps[lane] & 31 & ~segment);
    const int candidates[] = {self - selector, self + selector, self ^ selector,
                              (self & segment) | (selector & ~segment)};
    int source = candidates[mode];
    bool valid = mode == SHUFFLE_UP ? source >= bound : source <= bound;
    source = valid ? source : self;
    /* A lane that takes no part supplies an undefined value. */
    bool present = group >> source & 1;
    meeting->results[0][lane] = (u32)(present ? meeting->values[0][source] : POISON);
    meeting->results[1][lane] = present ? (u32)meeting->values[1][source] : 0;
    meeting->flags[0] |= (u32)valid << lane;
  }
  meeting->flags[1] |= meeting->flags[0] & group;
}

static u32 lanes_equal_to(const u64 *values, u32 group, u64 value, Type type) {
  u64 equal = 0, mask = low_bits(type.bits);
#pragma omp simd reduction(| : equal)
  for (u64 lane = 0; lane < LANES; lane++) {
    equal |= (u64)(((values[lane] ^ value) & mask) == 0) << lane;
  }
  return (u32)equal & group;
}

/* For the operations that give every lane the same result. */
static u64 combine(const Form *form, const u64 *values, u32 group, u32 *flags) {
  u32 first = (u32)__builtin_ctz(group);
  if (form->mode == ELECT) {
    *flags |= 1U << first;
    return first;
  }
  if (form->mode == REDUX) {
    u64 total = values[first];
    FOR_EACH_LANE(lane, group & (group - 1)) {
      total = atomic_result((Atomic)form->inner, form->type, total, values[lane], 0);
    }
    return (u32)total;
  }
  if (form->mode == MATCH_ALL) {
    u32 all = lanes_equal_to(values, group, values[first], form->type) == group ? group : 0;
    *flags |= all;
    return all;
  }
  u32 ballot = lanes_equal_to(values, group, 1, (Type){PREDICATE, 1});
  const u32 answers[] = {ballot == group, ballot != 0, ballot == group || ballot == 0, ballot};
  return answers[form->mode - VOTE_ALL];
}

static void perform(Warp *warp, Meeting *meeting, u32 group) {
  const Form *form = meeting->forms[__builtin_ctz(group)];
  if (form->mode == WARP_SYNC) {
    order_warp_barrier(&warp->order, group, group == warp->live);
  } else if (form->mode <= SHUFFLE_IDX) {
    shuffle(meeting, group, (Collective)form->mode);
  } else {
    for (int which = 0; which < 2; which++) {
      const u64 *values = meeting->values[which];
      u64 common =
          form->mode == MATCH_ANY ? 0 : combine(form, values, group, &meeting->flags[which]);
      for (u32 rest = group; rest;) {
        u32 same = form->mode == MATCH_ANY
                       ? lanes_equal_to(values, group, values[__builtin_ctz(rest)], form->type)
                       : group;
        FOR_EACH_LANE(lane, same) {
          meeting->results[which][lane] = form->mode == MATCH_ANY ? same : common;
        }
        rest &= ~same;
      }
    }
  }
}

static void deliver(const Meeting *meeting, Path *path) {
  const Row *results = path->next->results;
  FOR_EACH_LANE(lane, results[0] ? path->lanes : 0) {
    set_register(path->frame, results[0], lane, meeting->results[0][lane],
                 meeting->results[1][lane]);
  }
  FOR_EACH_LANE(lane, results[1] ? path->lanes : 0) {
    set_register(path->frame, results[1], lane, meeting->flags[0] >> lane & 1,
                 meeting->flags[1] >> lane & 1);
  }
  path->next++;
  path->state = RUNNABLE;
}

/* The waiting lanes that agree with `lane` on the mask and the operation. */
static u32 partners(const Warp *warp, const Meeting *meeting, u32 lane) {
  u32 agreeing = 0;
  FOR_EACH_LANE(other, meeting->members[lane] & warp->at_collective) {
    bool same = meeting->members[other] == meeting->members[lane] &&
                meeting->forms[other]->mode == meeting->forms[lane]->mode;
    agreeing |= (u32)same << other;
  }
  return agreeing;
}

void resolve_collectives(Warp *warp) {
  static Meeting meeting;
  meeting.flags[0] = meeting.flags[1] = 0;
  Path *end = warp->paths + warp->path_count;
  for (const Path *path = warp->paths; path < end; path++) {
    if (path->state == AT_COLLECTIVE) {
      gather(&meeting, path);
    }
  }
  u32 done = 0;
  for (u32 rest = warp->at_collective; rest;) {
    u32 lane = (u32)__builtin_ctz(rest);
    u32 group = partners(warp, &meeting, lane);
    if (group == (meeting.members[lane] & warp->live)) {
      perform(warp, &meeting, group);
      done |= group;
    }
    rest &= ~group;
  }
  for (Path *path = warp->paths; path < end; path++) {
    if (path->lanes & done) {
      deliver(&meeting, path_split(warp, path, path->lanes & done));
    }
  }
  warp->at_collective &= ~done;
}

void execute_collective(Warp *warp, Path *path) {
  require_initialised(path->frame, path->next->sources[0], path->lanes, "a member mask depends on");
  path->state = AT_COLLECTIVE;
  warp->at_collective |= path->lanes;
  resolve_collectives(warp);
}
