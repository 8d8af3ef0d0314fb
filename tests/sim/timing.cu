// Kernels whose time on the modelled GPU can be worked out by hand, from device/sim/model/costs.h.
// The figures are written out here, so a change of a constant there must be followed here.
#include "harness.cuh"

#include <algorithm>
#include <functional>

// Their header is not in every installation of the toolkit.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

constexpr double CYCLES_PER_US = 1755;
constexpr double DRAM_BYTES_PER_US = 2.7e6;
constexpr double LAUNCH_US = 4; // The host's call, and the way to an idle device.

// Models `work` alone, starting with empty caches.
static double microseconds_to(const std::function<void()> &work) {
  cudaEvent_t begin = nullptr, end = nullptr;
  OK(cudaEventCreate(&begin));
  OK(cudaEventCreate(&end));
  OK(cudaProfilerStart());
  OK(cudaEventRecord(begin));
  work();
  OK(cudaEventRecord(end));
  OK(cudaProfilerStop());
  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, begin, end));
  return 1000 * milliseconds;
}

// The hand's figures leave out small costs, so the model may exceed them a little.
#define NEAR(...) near(__VA_ARGS__, __LINE__)
static void near(double modelled, double by_hand, int line) {
  printf("line %d: modelled %.2f us, by hand %.2f\n", line, modelled, by_hand);
  check(modelled > 0.97 * by_hand && modelled < 1.15 * by_hand, "the times agree", line);
}

__global__ void copy_words(const int4 *from, int4 *to) {
  size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

// All is read from DRAM and written back, but for the half of the 32 MiB L2 that is left dirty.
static void copy() {
  const size_t bytes = 64 << 20, count = bytes / sizeof(int4);
  int4 *from = zeros<int4>(count), *to = uninitialised<int4>(count);
  const double by_hand = LAUNCH_US + (2 * bytes - (16 << 20)) / DRAM_BYTES_PER_US;
  NEAR(microseconds_to([&] { copy_words<<<count / 256, 256>>>(from, to); }), by_hand);

  // Two streams share the one DRAM.
  cudaStream_t streams[2];
  for (cudaStream_t &stream : streams) {
    OK(cudaStreamCreate(&stream));
  }
  NEAR(microseconds_to([&] {
         copy_words<<<count / 512, 256, 0, streams[0]>>>(from, to);
         copy_words<<<count / 512, 256, 0, streams[1]>>>(from + count / 2, to + count / 2);
       }),
       by_hand);
}

static void host_copies() {
  const size_t bytes = 9000000;
  char *device = uninitialised<char>(bytes), *pinned = nullptr;
  OK(cudaMallocHost(&pinned, bytes));
  std::vector<char> pageable(bytes);
  NEAR(microseconds_to([&] { OK(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyDefault)); }),
       LAUNCH_US + bytes / 45e3);
  NEAR(microseconds_to([&] { OK(cudaMemcpy(pageable.data(), device, bytes, cudaMemcpyDefault)); }),
       LAUNCH_US + bytes / 10e3);
}

struct alignas(128) Link {
  const Link *next;
};

__global__ void follow(const Link *link, int steps, const Link **end) {
  for (int i = 0; i < steps; i++) {
    link = link->next;
  }
  *end = link;
}

static double chase_us(int links, int laps) {
  Link *ring = uninitialised<Link>(links);
  std::vector<Link> host(links);
  for (int i = 0; i < links; i++) {
    host[i].next = ring + (i + 1) % links;
  }
  OK(cudaMemcpy(ring, host.data(), links * sizeof(Link), cudaMemcpyHostToDevice));
  const Link **end = uninitialised<const Link *>(1);
  const double time = microseconds_to([&] { follow<<<1, 1>>>(ring, links * laps, end); });
  CHECK(fetch(end) == ring);
  return time;
}

// The first lap comes from DRAM. Later ones come from L1 if the ring fits there, or else from L2.
static void chase() {
  NEAR(chase_us(8192, 1), 8192 * 690 / CYCLES_PER_US);
  NEAR(chase_us(8192, 5), 8192 * (690 + 4 * 280) / CYCLES_PER_US);
  NEAR(chase_us(16, 1000), LAUNCH_US + 16 * (690 + 999 * 40) / CYCLES_PER_US);
}

// Each load is of a line of its own.
template <int AT_ONCE>
__global__ void add_lines(const int *lines, int count, int *total) {
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < count; i += AT_ONCE) {
#pragma unroll
    for (int j = 0; j < AT_ONCE; j++) {
      const int word = (i + j) * 32;
      sum += lines[word];
    }
  }
  *total = sum;
}

static void loads_in_flight() {
  const int count = 4096;
  int *lines = zeros<int>(count * 32), *total = zeros<int>(1);
  NEAR(microseconds_to([&] { add_lines<1><<<1, 1>>>(lines, count, total); }),
       count * 690 / CYCLES_PER_US);
  NEAR(microseconds_to([&] { add_lines<4><<<1, 1>>>(lines, count, total); }),
       count / 4.0 * 690 / CYCLES_PER_US);
}

__global__ void add_to(float *sums, int spread) {
  for (int i = 0; i < 4; i++) {
    const unsigned word = blockIdx.x % spread * 32;
    atomicAdd(&sums[word], 1);
  }
}

// Additions of floats are not combined, so each takes a cycle of its line's.
static void hot_atomic() {
  const int blocks = 1056, additions = blocks * 256 * 4;
  float *sums = zeros<float>(4 * 32);
  NEAR(microseconds_to([&] { add_to<<<blocks, 256>>>(sums, 1); }), additions / CYCLES_PER_US);
  CHECK(fetch(sums) == additions);
  NEAR(microseconds_to([&] { add_to<<<blocks, 256>>>(sums, 4); }), additions / 4.0 / CYCLES_PER_US);
}

__global__ void read_banks(int stride, int *total) {
  __shared__ volatile int words[1024];
  words[threadIdx.x] = 0;
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < 1000; i++) {
    sum += words[threadIdx.x * stride % 1024];
  }
  total[threadIdx.x] = sum;
}

// Each of 32 warps reads 1,000 times, and each read takes 16 passes.
static void bank_conflicts() {
  int *total = zeros<int>(1024);
  NEAR(microseconds_to([&] { read_banks<<<1, 1024>>>(16, total); }), 32000 * 16 / CYCLES_PER_US);
}

__global__ void nothing() {}

__global__ void relaunch(int links, cudaStream_t stream) {
  if (links > 0) {
    relaunch<<<1, 1, 0, stream>>>(links - 1, stream);
  }
}

static void launches() {
  NEAR(microseconds_to([] {
         for (int i = 0; i < 100; i++) {
           nothing<<<1, 1>>>();
         }
       }),
       100 * 2); // The host's calls are slower than the device's gaps.
  NEAR(microseconds_to([] {
         for (int i = 0; i < 100; i++) {
           nothing<<<1, 1>>>();
           OK(cudaDeviceSynchronize());
         }
       }),
       100 * (LAUNCH_US + 3));
  NEAR(microseconds_to([] { relaunch<<<1, 1>>>(20, cudaStreamFireAndForget); }),
       LAUNCH_US + 20 * 8.7);
  NEAR(microseconds_to([] { relaunch<<<1, 1>>>(100, cudaStreamTailLaunch); }),
       LAUNCH_US + 100 * 7.4);
}

// Each piece takes 10 us.
__global__ void claim(int *next, int pieces, int *taken) {
  while (atomicAdd(next, 1) < pieces) {
    taken[blockIdx.x]++;
    __nanosleep(10000);
  }
}

static void claims_follow_the_clocks() {
  const int blocks = 264;
  int *next = zeros<int>(1), *taken = zeros<int>(blocks);
  NEAR(microseconds_to([&] { claim<<<blocks, 1>>>(next, blocks * 20, taken); }), LAUNCH_US + 200);
  const std::vector<int> counts = download(taken, blocks);
  CHECK(std::count(counts.begin(), counts.end(), 20) == blocks);
}

// It keeps about 100 values in registers, and waits 100 us.
__global__ void __launch_bounds__(256) many_registers(volatile float *values, bool uses_them) {
  float kept[100];
  if (uses_them) {
#pragma unroll
    for (float &value : kept) {
      value = *values;
    }
#pragma unroll
    for (float value : kept) {
      *values = value;
    }
  }
  __nanosleep(100000);
}

// With 86 to 128 registers, two blocks of 256 threads fit on each of 132 multiprocessors.
static void occupancy() {
  cudaFuncAttributes attributes;
  OK(cudaFuncGetAttributes(&attributes, many_registers));
  CHECK(attributes.numRegs > 100 && attributes.numRegs <= 128);
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, many_registers, 256, 0));
  CHECK(blocks == 2);
  NEAR(microseconds_to([] { many_registers<<<264, 256>>>(nullptr, false); }), LAUNCH_US + 100);
  NEAR(microseconds_to([] { many_registers<<<265, 256>>>(nullptr, false); }), LAUNCH_US + 200);
}

__global__ void touch_pages(char *bytes) {
  bytes[blockIdx.x << 12] = 1;
}

// The first use of 8 MiB takes 32 faults of 25 us. The driver checks that no more is counted.
static void managed() {
  char *bytes = nullptr;
  OK(cudaMallocManaged(&bytes, 1 << 30));
  NEAR(microseconds_to([&] { touch_pages<<<2048, 1>>>(bytes); }), LAUNCH_US + 32 * 25);
  CHECK(microseconds_to([&] { touch_pages<<<2048, 1>>>(bytes); }) < 2 * LAUNCH_US);
}

__global__ void await_flag(volatile int *flag) {
  while (!*flag) {
  }
}

static void spin_for_ever() {
  await_flag<<<2, 32>>>(zeros<int>(1));
}

// The driver reads this case's counts. Only 3,000,000 bytes and the stacks are held in its region.
static void region() {
  OK(cudaFree(uninitialised<char>(900000000)));
  nothing<<<1, 1>>>();
  char *held = uninitialised<char>(3000000), host[100];
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 2000));
  OK(cudaProfilerStart());
  relaunch<<<1, 1>>>(2, cudaStreamTailLaunch);
  OK(cudaMemcpy(host, held, sizeof host, cudaMemcpyDeviceToHost));
  OK(cudaProfilerStop());
  nothing<<<1, 1>>>();
}

int main(int argc, char **argv) {
  return run_case(argc, argv,
                  {CASE(copy), CASE(host_copies), CASE(chase), CASE(loads_in_flight),
                   CASE(hot_atomic), CASE(bank_conflicts), CASE(launches),
                   CASE(claims_follow_the_clocks), CASE(occupancy), CASE(managed),
                   CASE(spin_for_ever), CASE(region)});
}
