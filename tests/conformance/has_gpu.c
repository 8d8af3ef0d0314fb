/* Exits with 0 if this machine has a GPU that CUDA can use. */
#include <cuda_runtime_api.h>

int main(void) {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? 0 : 1;
}
