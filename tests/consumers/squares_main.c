/* With an argument, it hands the tasks a runtime that this program created. */
#include "squares.h"

int main(int count, char **words) {
  (void)words;
  nest_runtime *runtime = NULL;
  if (count > 1 && nest_runtime_create(NULL, &runtime, NULL) != NEST_OK) {
    return 2;
  }
  const int status = print_squares(runtime);
  nest_runtime_destroy(runtime, NULL);
  return status;
}
