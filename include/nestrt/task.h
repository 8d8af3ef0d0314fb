/* Writing tasks. A task is a function that runs once for each instance of a spawn, on the CPU or on
 * a GPU, and can spawn more tasks. A task file is in the common subset of C11 and C++17, and
 * CMake's nestrt_add_tasks adds it to a program.
 *
 * Whatever takes a `t` may be used only in a task, or in a NEST_FN helper that was given the task's
 * `t`. None of it returns a status. A failure fails the whole run, and the host learns of it when
 * it waits. */
#ifndef NESTRT_TASK_H
#define NESTRT_TASK_H

#include <nestrt/buffer.h>
#include <nestrt/run.h>

#include <nestrt/detail/atomic.h>
#include <nestrt/detail/class_task.h>
#include <nestrt/detail/define.h>
#include <nestrt/detail/loops.h>
#include <nestrt/detail/reductions.h>

/* ---- Defining tasks ---- */

/** One running instance of a task, which its body sees as `t`. It belongs to the runtime, and lasts
 * until the task's function returns. Its fields are private. */
typedef struct nest_task nest_task;

/** The size of the team that runs one instance, in GPU threads, which are called its lanes. On the
 * CPU, every team is one worker. */
enum {
  NEST_THREAD = 1, /**< One thread, which suits one element or a few dozen. */
  NEST_WARP = 32,  /**< A warp, which suits tens to about a thousand elements. */
  NEST_BLOCK = 256 /**< A block, which suits thousands of elements. */
};

/** Begins the definition of a task. The body follows in braces, and sees `nest_task *t` and
 * `const args_type *args`. `team` is NEST_THREAD, NEST_WARP or NEST_BLOCK. The name is global to
 * the program or, in C++, belongs to the enclosing namespace.
 *
 * The needs of one instance may follow `team`, as `.team_bytes = N`, `.scratch_bytes = N` and
 * `.spawns = N` or `.spawns = NEST_NO_SPAWNS`. They mean what they do in nest_grid. */
#define NEST_TASK(name, args_type, team, ...) NESTI_TASK(name, args_type, team, __VA_ARGS__)

/** Begins the definition of a task as NEST_TASK does, but for the CPU back end alone. The body may
 * call any host function that does not block. To give the task a CUDA body too, define a
 * NEST_CUDA_TASK or NEST_LAUNCHER of the same name in another file. */
#define NEST_CPU_TASK(name, args_type, team, ...) NESTI_CPU_TASK(name, args_type, team, __VA_ARGS__)

/** In C++, makes the enclosing class a task, and begins its body as NEST_TASK does. The class may
 * be a template. Other macros take the class's name in parentheses, as in
 * `NEST_SPAWN(t, (scale<T>), count, .x = x)`. */
#define NEST_CLASS_TASK(args_type, team, ...) NESTI_CLASS_TASK(args_type, team, __VA_ARGS__)

/** Declares a task that is defined later or in another file, so that it can be spawned or called
 * here. */
#define NEST_DECLARE_TASK(name, args_type) NESTI_DECLARE_TASK(name, args_type)

/** Marks a helper function that tasks can call on either back end, as in
 * `NEST_FN double square(double x)`. It makes the function static and inline. */
#define NEST_FN static inline __attribute__((unused)) NESTI_PORTABLE

/** Marks a table that tasks can read on either back end, as in
 * `NEST_CONST int primes[] = {2, 3, 5};`. It makes the table static and const. */
#define NEST_CONST NESTI_CONST

/** Is 1 while a task or a helper is being compiled for the GPU, and otherwise 0. Test it with `if`
 * inside the function, or with `#if` around code that only one side can compile. */
#define NEST_ON_DEVICE NESTI_ON_DEVICE

/** Gives the nest_call of `count` instances of a task, for the host to pass to nest_execute,
 * nest_launch, nest_enqueue or a graph. Up to 32 arguments follow as `.field = value`, in any
 * order. Omitted fields are zero. Pointers among them must point to task memory. */
#define NEST_CALL(task, count, ...) NESTI_CALL(task, nest_grid_1d(count), __VA_ARGS__)

/** Gives a nest_call as NEST_CALL does, with a nest_grid in the place of the count. */
#define NEST_CALL_GRID(task, grid, ...) NESTI_CALL(task, grid, __VA_ARGS__)

/** Gives a nest_call as NEST_CALL_GRID does, with a copy of a whole argument struct. */
#define NEST_CALL_WITH(task, grid, args) NESTI_CALL_WITH(task, grid, args)

/* ---- Which instance this is ---- */

/** Returns this instance's number within its spawn, from 0 to nest_count(t) - 1. */
NESTI_INLINE int64_t nest_index(const nest_task *t) {
  return t->index;
}

/** Returns the number of instances in this instance's spawn. */
NESTI_INLINE int64_t nest_count(const nest_task *t) {
  return t->count;
}

/** Returns this instance's first coordinate in its spawn's nest_grid, counted from 0. */
NESTI_INLINE int64_t nest_x(const nest_task *t) {
  return t->x;
}

/** Returns this instance's second coordinate in its spawn's nest_grid, counted from 0. */
NESTI_INLINE int64_t nest_y(const nest_task *t) {
  return t->y;
}

/** Returns this instance's third coordinate in its spawn's nest_grid, counted from 0. */
NESTI_INLINE int64_t nest_z(const nest_task *t) {
  return t->z;
}

/* ---- Spawning ----
 *
 * A task never waits for its children. Its spawns are divided into stages, and a stage starts when
 * the one before has finished with all its descendants. So code that reads children's results goes
 * in a later stage, through NEST_THEN. A spawn that finds the queue full fails the run with
 * NEST_ERROR_CAPACITY. */

/** Starts `count` instances of a task as children of this instance. The arguments follow as in
 * NEST_CALL, and are copied. They must not point to local variables or team memory. A child may
 * start at any time from now on, and sees what was written before the spawn. */
#define NEST_SPAWN(t, task, count, ...) NESTI_SPAWN(t, task, nest_grid_1d(count), __VA_ARGS__)

/** Spawns as NEST_SPAWN does, with a nest_grid in the place of the count. Use it for two or three
 * dimensions, or for needs that are known only at run time. */
#define NEST_SPAWN_GRID(t, task, grid, ...) NESTI_SPAWN(t, task, grid, __VA_ARGS__)

/** Spawns as NEST_SPAWN_GRID does, with a copy of a whole argument struct. */
#define NEST_SPAWN_WITH(t, task, grid, args) NESTI_SPAWN_WITH(t, task, grid, args)

/** Spawns as NEST_SPAWN does, but the children start only when there is no other work. Of the
 * spawns that wait in this way, those with the highest `priority`, a double, go first; NaN is the
 * lowest. The order is exact with one CPU worker and approximate elsewhere, so a result must not
 * depend on it. */
#define NEST_SPAWN_PRIORITY(t, task, count, priority, ...)                                         \
  NESTI_SPAWN_PRIORITY(t, task, nest_grid_1d(count), priority, __VA_ARGS__)

/** Begins a new stage. This instance's later spawns start only when its function has returned and
 * its earlier spawns have finished with all their descendants, and they see what those wrote. The
 * function itself goes on at once. Do not call it in a team loop other than NEST_ONCE. */
NESTI_INLINE void nest_next_stage(nest_task *t) {
  nesti_next_stage(t);
}

/** Names a continuation, which is how to use children's results. It calls nest_next_stage, and then
 * spawns one instance of `task`, with arguments as in NEST_SPAWN. */
#define NEST_THEN(t, task, ...) NESTI_THEN(t, task, __VA_ARGS__)

/** Names the next step of a loop. It is NEST_THEN for a successor, of any task, that takes this
 * instance's place, so that the loop runs in constant memory. It must be the instance's last spawn.
 *
 * The successor inherits the blocks of scratch that its arguments point into, and the other blocks
 * are released before it starts. A loop that passes nest_options.step_limit fails the run. */
#define NEST_AGAIN(t, task, ...) NESTI_AGAIN(t, task, __VA_ARGS__)

/** Names the next step as NEST_AGAIN does, with a copy of a whole argument struct. */
#define NEST_AGAIN_WITH(t, task, args) NESTI_AGAIN_WITH(t, task, args)

/** Counts one arrival at `counter`, and returns true if it is the last of `expected` arrivals. Use
 * it to start work that depends on several tasks which are not siblings. Nobody waits: the last to
 * arrive sees what the others wrote before they arrived, and can do or spawn that work.
 *
 * The counter lies in task memory and starts at zero, and the last arrival sets it back to zero.
 * Outside a team loop, the whole team arrives once. All arrivals at a counter belong to one run.
 * That run fails with NEST_ERROR_TASK if `counter` is NULL, if there are more arrivals than
 * expected, or if it ends while a counter has had only some of its arrivals. */
NESTI_INLINE bool nest_arrive(nest_task *t, int32_t *counter, int32_t expected) {
  return nesti_arrive_as_team(t, counter, expected);
}

/** Ends the run early, with success, as when a search has found its answer. Instances that have
 * begun, including this one, run to their end, and may still fail the run. Spawns and continuations
 * that have not begun are dropped. In a graph, only this node ends. */
NESTI_INLINE void nest_stop(nest_task *t) {
  nesti_stop(t);
}

/** Returns whether the run has been stopped, has failed or was cancelled, so that a long function
 * can return early. It may learn of that with some delay. Outside a team loop, every lane gets the
 * same answer. */
NESTI_INLINE bool nest_stopping(nest_task *t) {
  return nesti_is_stopping(t);
}

/** Fails the run with NEST_ERROR_TASK, unless it has failed already. The first 200 bytes of
 * `message` are copied into the host's error. The calling function goes on, and should return soon;
 * its further spawns do nothing. */
NESTI_INLINE void nest_fail(nest_task *t, const char *message) {
  nesti_fail(t, NEST_ERROR_TASK, message);
}

/* ---- Memory ---- */

/** Allocates uninitialised scratch for `count` values of `type`, aligned to 16 bytes, from the
 * runtime's arena. It may be passed to children, and is reclaimed when this instance and all its
 * descendants have finished. If the arena is full it gives NULL, and the run has failed with
 * NEST_ERROR_CAPACITY: the task should then just return. */
#define nest_scratch(t, type, count) ((type *)nesti_scratch(t, count, sizeof(type)))

/** Releases a block of scratch now, so that a loop that takes temporaries runs in constant memory.
 * `memory` is NULL, or what nest_scratch gave to this instance or to the NEST_AGAIN step that it
 * inherited the block from; anything else fails the run. The block must not have been passed to a
 * spawn of this instance. */
NESTI_INLINE void nest_scratch_release(nest_task *t, const void *memory) {
  nesti_release_scratch(t, memory);
}

/** Takes the next `count` items of `pool`, a nest_pool, and gives a `type *` to the first. They are
 * not cleared, and they last as long as the pool's buffer. If the pool is full or holds items of
 * another size, it gives NULL, and the run has failed. */
#define nest_pool_alloc(t, pool, type, count)                                                      \
  ((type *)nesti_pool_alloc(t, pool, count, sizeof(type)))

/** Gives a `type *` to this team's own uninitialised memory, which is shared memory on a GPU. Its
 * size is the `.team_bytes` of the task or of its spawn, and it is aligned to 16 bytes. It lasts
 * until the function returns, and must not be passed to children. */
#define nest_team_memory(t, type) ((type *)(t)->team_memory)

/* ---- Teams ----
 *
 * Outside a team loop, every lane of the team runs the same code with the same values. Spawns,
 * allocations and atomics act once there, and every lane gets the result. Inside a team loop, they
 * act once for each iteration. Write to memory only inside team loops, unless the team is
 * NEST_THREAD.
 *
 * The lanes wait for each other at the start and at the end of each team loop. Do not leave one by
 * `return`, `goto` or `break`. A team loop inside another is a plain loop. Each loop declares its
 * own indices, as int64_t. */

/** A team loop, which runs the statement that follows for each `i` from 0 up to `count`. The
 * iterations are shared among the team's lanes, so a variable that the body assigns is private to a
 * lane. On the CPU it is a plain loop. */
#define NEST_FOR(t, i, count) NESTI_FOR(t, i, count)

/** A team loop over each `x` from 0 up to `x_count` and each `y` from 0 up to `y_count`. */
#define NEST_FOR_2D(t, x, y, x_count, y_count)                                                     \
  NESTI_FOR_3D(t, x, y, nesti_z_##x, x_count, y_count, 1)

/** A team loop over each `x`, `y` and `z` from 0 up to their counts. */
#define NEST_FOR_3D(t, x, y, z, x_count, y_count, z_count)                                         \
  NESTI_FOR_3D(t, x, y, z, x_count, y_count, z_count)

/** Runs the statement that follows on one lane only, for example to store the team's result. It is
 * a team loop with one iteration. */
#define NEST_ONCE(t) NESTI_ONCE(t, __LINE__)

/** A NEST_FOR whose body adds to `result`, a local number, and reads it for nothing else.
 * Afterwards every lane holds the whole team's sum. The CPU vectorises the loop, so its iterations
 * must not otherwise depend on each other. */
#define NEST_FOR_SUM(t, i, count, result) NESTI_FOR_INTO(t, i, count, result, NESTI_ADD, +)

/** A loop like NEST_FOR_SUM whose body lowers `result`. Afterwards every lane holds the least. */
#define NEST_FOR_MIN(t, i, count, result) NESTI_FOR_INTO(t, i, count, result, NESTI_MIN, min)

/** A loop like NEST_FOR_SUM whose body raises `result`. Afterwards every lane holds the greatest.
 */
#define NEST_FOR_MAX(t, i, count, result) NESTI_FOR_INTO(t, i, count, result, NESTI_MAX, max)

/** A NEST_FOR with up to 16 reductions, such as `NEST_SUM_INTO(total)`, which follow `count`. Each
 * names a number of the lane's own: a local variable, or a field or an element of one. The body
 * updates it as a serial loop would, and reads it for nothing else. Afterwards every lane holds the
 * whole team's results. */
#define NEST_FOR_REDUCE(t, i, count, ...) NESTI_FOR_REDUCE(t, i, count, __VA_ARGS__)

/** Tells NEST_FOR_REDUCE that the body adds to `result`. */
#define NEST_SUM_INTO(result) (1, NESTI_ADD, result, )

/** Tells NEST_FOR_REDUCE that the body lowers `result` to a minimum. */
#define NEST_MIN_INTO(result) (1, NESTI_MIN, result, )

/** Tells NEST_FOR_REDUCE that the body raises `result` to a maximum. */
#define NEST_MAX_INTO(result) (1, NESTI_MAX, result, )

/** Tells NEST_FOR_REDUCE that the body sets the number `where` whenever it lowers `best`, as in
 * `if (x[i] < best) { best = x[i]; where = i; }`. Of equal values, the earliest iteration's wins.
 * To keep several numbers with one minimum, name the same `best` with each of them. */
#define NEST_ARGMIN_INTO(best, where) (2, NESTI_MIN, best, where)

/** Tells NEST_FOR_REDUCE that the body sets the number `where` whenever it raises `best`. It is
 * otherwise like NEST_ARGMIN_INTO. */
#define NEST_ARGMAX_INTO(best, where) (2, NESTI_MAX, best, where)

/** Waits until every lane of the team has reached this point, and makes each lane's writes visible
 * to the others. Team loops do that already, so only CUDA-only code that writes outside them needs
 * it. Inside a team loop it does nothing. */
NESTI_INLINE void nest_barrier(nest_task *t) {
  nesti_barrier(t);
}

/* ---- Atomics ----
 *
 * These work on 32- and 64-bit integers, floats and doubles, in any memory except a lane's own
 * variables. Outside a team loop, each acts once for the whole team. They do not order any other
 * access to memory: only stages and nest_arrive do that. */

/** Atomically reads `*address`, which other instances may be changing, and gives its value. */
#define nest_atomic_load(t, address) NESTI_ATOMIC(t, NESTI_LOAD, address, 0, 0)

/** Atomically adds `value` to `*address`, and gives the value that was there before. */
#define nest_atomic_add(t, address, value) NESTI_ATOMIC(t, NESTI_ADD, address, value, 0)

/** Atomically lowers `*address` to `value` if that is less, and gives what was there before. */
#define nest_atomic_min(t, address, value) NESTI_ATOMIC(t, NESTI_MIN, address, value, 0)

/** Atomically raises `*address` to `value` if that is greater, and gives what was there before. */
#define nest_atomic_max(t, address, value) NESTI_ATOMIC(t, NESTI_MAX, address, value, 0)

/** Atomically stores `value` in `*address`, and gives the value that was there before. */
#define nest_atomic_exchange(t, address, value) NESTI_ATOMIC(t, NESTI_EXCHANGE, address, value, 0)

/** Atomically sets the bits of `value` in `*address`, and gives the value that was there before. */
#define nest_atomic_or(t, address, value) NESTI_ATOMIC(t, NESTI_OR, address, value, 0)

/** Atomically stores `value` in `*address` if what is there has the same bits as `expected`. In
 * either case it gives the value that was there before. */
#define nest_atomic_compare_exchange(t, address, expected, value)                                  \
  NESTI_ATOMIC(t, NESTI_COMPARE_EXCHANGE, address, value, expected)

#endif
