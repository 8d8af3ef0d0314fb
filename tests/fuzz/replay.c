/* Stands in for libFuzzer: gives the target each file that is named. */
#include "fuzz.h"

int main(int count, char **paths) {
  static uint8_t bytes[1 << 16];
  require(count > 1, "there are files to replay");
  for (int i = 1; i < count; i++) {
    fprintf(stderr, "%s\n", paths[i]);
    FILE *file = fopen(paths[i], "rb");
    require(file != NULL, "the file opens");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    require(feof(file), "the whole file is read");
    fclose(file);
    LLVMFuzzerTestOneInput(bytes, size);
  }
  return 0;
}
