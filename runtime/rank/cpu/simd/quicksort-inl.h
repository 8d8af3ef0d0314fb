/* A quicksort of words, which moves them between two arrays until a network can take them. */
struct sort_job {
  uint64_t *sorted;
  nesti_read_ahead ahead;
};

HWY_INLINE uint64_t median(uint64_t a, uint64_t b, uint64_t c) {
  const uint64_t low = HWY_MIN(a, b);
  const uint64_t high = HWY_MAX(a, b);
  const uint64_t capped = HWY_MIN(high, c);
  return HWY_MAX(low, capped);
}

/* Tukey's median of three medians. */
HWY_INLINE uint64_t ninther(const uint64_t *words, int64_t count) {
  const int64_t step = count / 9;
  words += step / 2;
  return median(median(words[0], words[3 * step], words[6 * step]),
                median(words[step], words[4 * step], words[7 * step]),
                median(words[2 * step], words[5 * step], words[8 * step]));
}

/* A pivot that halves the words' range, whatever their order. */
uint64_t midrange(const uint64_t *words, int64_t count) {
  uint64_t min = words[0];
  uint64_t max = words[0];
  for (int64_t i = 1; i < count; i++) {
    min = HWY_MIN(min, words[i]);
    max = HWY_MAX(max, words[i]);
  }
  return max - (max - min) / 2;
}

/* Copies the words below `pivot` to the front of `to` and the others to its back, and counts the
 * former. Each vector is stored whole at both ends. The odd words go first, so that the two ends
 * meet exactly. */
HWY_INLINE int64_t split_words(const uint64_t *from, int64_t count, uint64_t pivot, uint64_t *to) {
  const int64_t odd = count % LANES;
  const Words first = load(from);
  const unsigned odd_lanes = (1U << odd) - 1;
  const unsigned odd_below = bits_of(is_less(first, splat(pivot))) & odd_lanes;
  store(to, move_to_front(first, odd_below));
  store(to + count - LANES, move_to_front(first, odd_below | (((1U << LANES) - 1) ^ odd_lanes)));
  int64_t below = count_bits(odd_below);
  uint64_t *back = to + count - LANES - odd;
#pragma GCC unroll 2
  for (int64_t i = odd; i < count; i += LANES, back -= LANES) {
    const Words words = load(from + i);
    const unsigned set = bits_of(is_less(words, splat(pivot)));
    const Words parted = move_to_front(words, set);
    store(to + below, parted);
    store(back + below, parted);
    below += count_bits(set);
  }
  return below;
}

HWY_INLINE void finish_few(const sort_job *job, const uint64_t *from, int64_t begin, int64_t end) {
  for (int64_t byte = begin * job->ahead.bytes; byte < end * job->ahead.bytes; byte += 64) {
    nesti_prefetch(job->ahead.next, byte);
  }
  sort_few(from + begin, (int)(end - begin), job->sorted + begin);
}

/* Sorts a range of `from` into the same range of job->sorted, which is `from` or `other`. After
 * `levels` more splits, each pivot halves the range of the values, so no input is quadratic. */
void quicksort(const sort_job *job, uint64_t *from, uint64_t *other, int64_t begin, int64_t end,
               int levels) {
  while (end - begin > NETWORK_WORDS) {
    const int64_t count = end - begin;
    const uint64_t pivot = levels-- > 0 ? ninther(from + begin, count) : midrange(from + begin, count);
    const int64_t middle = begin + split_words(from + begin, count, pivot, other + begin);
    uint64_t *const emptied = from;
    from = other;
    other = emptied;
    quicksort(job, from, other, begin, middle, levels);
    begin = middle;
  }
  finish_few(job, from, begin, end);
}

void sort_words(uint64_t *words, int64_t count, uint64_t *spare, nesti_read_ahead ahead) {
  const sort_job job = {words, ahead};
  quicksort(&job, words, spare, 0, count, 2 * nesti_bit_width(count / NETWORK_WORDS));
}
