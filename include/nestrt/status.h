/* Status codes, error messages and the version. */
#ifndef NESTRT_STATUS_H
#define NESTRT_STATUS_H

#include <nestrt/detail/api.h>

/** The version of these headers, as major * 10000 + minor * 100 + patch. */
#define NEST_VERSION 200

/** The outcome of a call. Success is zero, so a chain of calls joined by `||` stops at the first
 * failure. Later versions may add codes. */
typedef enum nest_status {
  NEST_OK = 0,                /**< The call succeeded. */
  NEST_ERROR_ARGUMENT = 1,    /**< An argument, or the data behind it, is not valid. */
  NEST_ERROR_STATE = 2,       /**< The call is not allowed at this time, or inside a task. */
  NEST_ERROR_UNSUPPORTED = 3, /**< This build, machine or back end cannot do what was asked. */
  NEST_ERROR_MEMORY = 4,      /**< The system or the device refused memory or a thread. */
  NEST_ERROR_CAPACITY = 5,    /**< A queue, arena or pool is full, or a stated limit is passed. */
  NEST_ERROR_TASK = 6,        /**< A task or a callback failed its run. */
  NEST_ERROR_CANCELLED = 7,   /**< The run was cancelled. */
  NEST_ERROR_DEVICE = 8,      /**< A CUDA call or a kernel failed. */
  NEST_ERROR_IO = 9           /**< A file or a connection failed. */
} nest_status;

/** The cause of a failure. The caller provides it, usually as a local variable that needs no
 * initialising or freeing. A function writes to it only when it fails. */
typedef struct nest_error {
  nest_status status; /**< The status that the function returned. */
  /** One line of text for a person to read, ending in a zero byte. Its wording may change. */
  char message[508];
} nest_error;

/** Returns the version of the library that the program runs with, in the form of NEST_VERSION. It
 * may be called anywhere on the host. */
NESTI_API int nest_version(void);

#endif
