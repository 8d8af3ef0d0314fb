/* The floor under any ranking: two threads that only add up the input. */
#include <pthread.h>
#include <stdint.h>

typedef struct half {
  const uint64_t *const *arrays;
  const int64_t *lengths;
  int64_t array_count;
  int64_t which;
  uint64_t sum;
} half;

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static uint64_t
add_up(const uint64_t *words, int64_t count) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < count; i++) {
    sum += words[i];
  }
  return sum;
}

static void *read_half(void *context) {
  half *part = context;
  for (int64_t i = 0; i < part->array_count; i++) {
    int64_t begin = part->lengths[i] * part->which / 2;
    int64_t end = part->lengths[i] * (part->which + 1) / 2;
    part->sum += add_up(part->arrays[i] + begin, end - begin);
  }
  return NULL;
}

__attribute__((visibility("default"))) uint64_t
read_once(const uint64_t *const *arrays, const int64_t *lengths, int64_t array_count);

/* Returns the sum of all the words, which will be wrong if no thread could be started. */
uint64_t read_once(const uint64_t *const *arrays, const int64_t *lengths, int64_t array_count) {
  half first = {arrays, lengths, array_count, 0, 0};
  half second = {arrays, lengths, array_count, 1, 0};
  pthread_t thread;
  if (pthread_create(&thread, NULL, read_half, &second) != 0) {
    return 0;
  }
  read_half(&first);
  pthread_join(thread, NULL);
  return first.sum + second.sum;
}
