/* The default thread count, and the choice of a back end. */
#include "core/system.h"
#include "support.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <stdlib.h>

Test(system, threads_follow_the_affinity_mask) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
  nest_runtime *runtime = open_runtime(NULL);
  cr_assert_eq(nest_runtime_options(runtime)->threads, 1);
  close_runtime(runtime);
}

Test(system, the_tightest_cgroup_limit_holds) {
  nesti_cgroup_limits limits = nesti_read_cgroup_limits(CGROUPS "/member-v2", CGROUPS);
  cr_assert_eq(limits.processors, 3);
  cr_assert_eq(limits.memory_bytes, 1 << 30);
  limits = nesti_read_cgroup_limits(CGROUPS "/member-v1", CGROUPS);
  cr_assert_eq(limits.processors, 5);
  cr_assert_eq(limits.memory_bytes, INT64_MAX);
  limits = nesti_read_cgroup_limits(CGROUPS "/absent", CGROUPS);
  cr_assert_eq(limits.processors, INT64_MAX);
}

Test(system, without_cuda_auto_takes_the_cpu_and_cuda_says_why) {
  nest_options options = NEST_OPTIONS_INIT;
  options.backend = NEST_BACKEND_AUTO;
  nest_runtime *runtime = open_runtime(&options);
  cr_assert_eq(nest_runtime_options(runtime)->backend, NEST_BACKEND_CPU);
  close_runtime(runtime);
  options.backend = NEST_BACKEND_CUDA;
  nest_error error;
  expect_error(nest_runtime_create(&options, &runtime, &error), &error, NEST_ERROR_UNSUPPORTED,
               "linked without the CUDA back end");
}
