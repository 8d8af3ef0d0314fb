/* Status codes, error messages and the version. */
#ifndef NESTRT_STATUS_H
#define NESTRT_STATUS_H

#include <nestrt/detail/api.h>

/** The version of these headers, as major * 10000 + minor * 100 + patch. */
#define NEST_VERSION 100

/** What became of a call. Zero is success. Later versions may add codes. */
typedef enum nest_status {
  NEST_OK = 0,
  NEST_ERROR_ARGUMENT = 1,    /**< An argument, or the data behind it, is not valid. */
  NEST_ERROR_STATE = 2,       /**< The call is not allowed now, or from here. */
  NEST_ERROR_UNSUPPORTED = 3, /**< This build, machine or back end cannot do it. */
  NEST_ERROR_MEMORY = 4,      /**< The system or the device refused memory or a thread. */
  NEST_ERROR_CAPACITY = 5,    /**< A queue, arena or pool is full, or a stated limit is passed. */
  NEST_ERROR_TASK = 6,        /**< A task or a callback failed its run. */
  NEST_ERROR_CANCELLED = 7,   /**< The run was cancelled. */
  NEST_ERROR_DEVICE = 8,      /**< A CUDA call or a kernel failed. */
  NEST_ERROR_IO = 9           /**< A file or a connection failed. */
} nest_status;

/** The cause of a failure. It belongs to the caller, and is written only when a call fails. */
typedef struct nest_error {
  nest_status status;
  char message[508]; /**< One line that ends in a zero byte. Its wording may change. */
} nest_error;

/** The version of the library that is linked, in the form of NEST_VERSION. Callable anywhere. */
NESTI_API int nest_version(void);

#endif
