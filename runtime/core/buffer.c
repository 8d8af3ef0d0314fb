/* Buffers, arrays, copies and pools (nestrt/buffer.h and array.h), on the back end's allocator. */
#include "core/enqueue.h"
#include "core/error.h"
#include "core/runtime.h"

#include <nestrt/array.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct nest_buffer {
  nest_runtime *runtime;
  nest_buffer *next;
  nest_buffer **link; /* What points to this one in the runtime's list. */
  void *data;
  size_t bytes;
  bool owns_data;
  const void *array;    /* `data`, if the caller has only that and no handle. Under the lock. */
  int64_t *pool_cursor; /* nest_pool.used, once the buffer has served as a pool. */
};

static nest_status new_buffer(nest_runtime *runtime, size_t bytes, nest_buffer **buffer,
                              nest_error *error) {
  if (buffer) {
    *buffer = NULL;
  }
  if (!runtime || !buffer) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "cannot make a buffer: %s is NULL",
                      runtime ? "buffer" : "runtime");
  }
  nesti_settle_backend(runtime);
  nest_buffer *created = malloc(sizeof *created);
  if (!created) {
    return NESTI_FAIL(error, NEST_ERROR_MEMORY, "no memory for a buffer");
  }
  pthread_mutex_lock(&runtime->lock);
  *created = (nest_buffer){
      .runtime = runtime, .next = runtime->buffers, .link = &runtime->buffers, .bytes = bytes};
  if (created->next) {
    created->next->link = &created->next;
  }
  runtime->buffers = created;
  pthread_mutex_unlock(&runtime->lock);
  *buffer = created;
  return NEST_OK;
}

static nest_status allocate_data(nest_buffer *buffer, bool zeroed, nest_error *error) {
  nesti_backend *backend = buffer->runtime->backend;
  const nest_status status =
      backend->table->allocate(backend, buffer->bytes, zeroed, &buffer->data, error);
  buffer->owns_data = status == NEST_OK;
  return status;
}

static nest_status keep_if_ok(nest_status status, nest_buffer **buffer) {
  if (status != NEST_OK) {
    nest_buffer_destroy(*buffer);
    *buffer = NULL;
  }
  return status;
}

nest_status nest_buffer_create(nest_runtime *runtime, size_t bytes, nest_buffer **buffer,
                               nest_error *error) {
  nest_status status = new_buffer(runtime, bytes, buffer, error);
  if (status != NEST_OK) {
    return status;
  }
  status = allocate_data(*buffer, true, error);
  if (status == NEST_OK) { /* Waits for the zeros, as the caller may use any stream. */
    status = runtime->backend->table->copy(runtime->backend, NULL, NULL, 0, true, error);
  }
  return keep_if_ok(status, buffer);
}

nest_status nest_buffer_create_async(nest_runtime *runtime, size_t bytes, nest_buffer **buffer,
                                     nest_error *error) {
  const nest_status status = new_buffer(runtime, bytes, buffer, error);
  return status == NEST_OK ? keep_if_ok(allocate_data(*buffer, false, error), buffer) : status;
}

nest_status nest_buffer_wrap(nest_runtime *runtime, const void *host, size_t bytes,
                             nest_buffer **buffer, nest_error *error) {
  nest_status status = new_buffer(runtime, bytes, buffer, error);
  if (status != NEST_OK) {
    return status;
  }
  if (!host && bytes > 0) {
    status = NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "nest_buffer_wrap: host is NULL");
  } else if (nesti_is_cuda(runtime) || runtime->options.check_seed) {
    status = allocate_data(*buffer, false, error);
  } else {
    (*buffer)->data = (void *)host;
  }
  if (status == NEST_OK) {
    status = nest_copy(runtime, (*buffer)->data, host, bytes, error);
  }
  return keep_if_ok(status, buffer);
}

void *nest_buffer_data(const nest_buffer *buffer) {
  return buffer ? buffer->data : NULL;
}

nest_status nest_buffer_read(const nest_buffer *buffer, void *host, nest_error *error) {
  if (!buffer) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "nest_buffer_read: buffer is NULL");
  }
  return nest_copy(buffer->runtime, host, buffer->data, buffer->bytes, error);
}

void nest_buffer_destroy(nest_buffer *buffer) {
  if (!buffer) {
    return;
  }
  pthread_mutex_lock(&buffer->runtime->lock);
  *buffer->link = buffer->next;
  if (buffer->next) {
    buffer->next->link = buffer->link;
  }
  pthread_mutex_unlock(&buffer->runtime->lock);

  nesti_backend *backend = buffer->runtime->backend;
  if (buffer->owns_data) {
    backend->table->release(backend, buffer->data, buffer->bytes);
  }
  if (buffer->pool_cursor) {
    backend->table->release(backend, buffer->pool_cursor, sizeof *buffer->pool_cursor);
  }
  free(buffer);
}

nest_status nesti_check_copy(const void *to, const void *from, size_t bytes, nest_error *error) {
  if (bytes > 0 && (!to || !from)) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "cannot copy %zu bytes %s NULL", bytes,
                      to ? "from" : "to");
  }
  const bool overlaps =
      (uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes;
  if (overlaps && to != from) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "cannot copy %zu bytes between places that overlap", bytes);
  }
  return NEST_OK;
}

nest_status nest_copy(nest_runtime *runtime, void *to, const void *from, size_t bytes,
                      nest_error *error) {
  if (!runtime) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "nest_copy: runtime is NULL");
  }
  const nest_status status = nesti_check_copy(to, from, bytes, error);
  if (status != NEST_OK || bytes == 0 || to == from) {
    return status;
  }
  nesti_settle_backend(runtime);
  return runtime->backend->table->copy(runtime->backend, to, from, bytes, true, error);
}

nest_status nest_buffer_pool(nest_buffer *buffer, size_t item_bytes, nest_pool *pool,
                             nest_error *error) {
  if (!buffer || !pool || item_bytes == 0 || item_bytes > INT64_MAX) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "nest_buffer_pool needs a buffer, a pool and a positive item size");
  }
  nesti_backend *backend = buffer->runtime->backend;
  const int64_t none = 0;
  nest_status status = NEST_OK;
  if (buffer->pool_cursor) {
    status = nest_copy(buffer->runtime, buffer->pool_cursor, &none, sizeof none, error);
  } else {
    void *cursor = NULL;
    status = backend->table->allocate(backend, sizeof none, true, &cursor, error);
    buffer->pool_cursor = cursor;
  }
  if (status == NEST_OK) {
    *pool = (nest_pool){.items = buffer->data,
                        .used = buffer->pool_cursor,
                        .capacity = (int64_t)(buffer->bytes / item_bytes),
                        .item_bytes = (int64_t)item_bytes};
  }
  return status;
}

/* ---- Typed arrays: buffers that the caller knows by their data ---- */

static nest_status array_bytes(int64_t count, size_t element_bytes, size_t *bytes,
                               nest_error *error) {
  if (count < 0 || __builtin_mul_overflow(count, element_bytes, bytes)) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "an array cannot have %" PRId64 " elements of %zu bytes", count,
                      element_bytes);
  }
  return NEST_OK;
}

/* Makes an array of zeros if `zeroed`, and otherwise a copy of `host`. */
static nest_status new_array(nest_runtime *runtime, void *array, bool zeroed, const void *host,
                             int64_t count, size_t element_bytes, nest_error *error) {
  if (!array) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "cannot make an array: its address is NULL");
  }
  size_t bytes = 0;
  nest_buffer *buffer = NULL;
  nest_status status = array_bytes(count, element_bytes, &bytes, error);
  if (status == NEST_OK && (zeroed || bytes == 0)) {
    /* One byte at least, so that nest_free can tell empty arrays apart. */
    status = nest_buffer_create(runtime, bytes > 0 ? bytes : 1, &buffer, error);
  } else if (status == NEST_OK) {
    status = new_buffer(runtime, bytes, &buffer, error);
    status = status == NEST_OK ? allocate_data(buffer, false, error) : status;
    status = status == NEST_OK ? nest_copy(runtime, buffer->data, host, bytes, error) : status;
    status = keep_if_ok(status, &buffer);
  }
  void *data = nest_buffer_data(buffer);
  if (buffer) {
    pthread_mutex_lock(&runtime->lock);
    buffer->array = data;
    pthread_mutex_unlock(&runtime->lock);
  }
  memcpy(array, &data, sizeof data); /* The caller's pointer is not a void *. */
  return status;
}

nest_status nest_alloc(nest_runtime *runtime, void *array, int64_t count, size_t element_bytes,
                       nest_error *error) {
  return new_array(runtime, array, true, NULL, count, element_bytes, error);
}

nest_status nest_upload(nest_runtime *runtime, void *array, const void *host, int64_t count,
                        size_t element_bytes, nest_error *error) {
  return new_array(runtime, array, false, host, count, element_bytes, error);
}

nest_status nest_download(nest_runtime *runtime, void *host, const void *array, int64_t count,
                          size_t element_bytes, nest_error *error) {
  size_t bytes = 0;
  const nest_status status = array_bytes(count, element_bytes, &bytes, error);
  return status == NEST_OK ? nest_copy(runtime, host, array, bytes, error) : status;
}

nest_status nest_free(nest_runtime *runtime, const void *array, nest_error *error) {
  if (!array) {
    return NEST_OK;
  }
  if (!runtime) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT, "nest_free: runtime is NULL");
  }
  pthread_mutex_lock(&runtime->lock);
  nest_buffer *buffer = runtime->buffers;
  while (buffer && buffer->array != array) {
    buffer = buffer->next;
  }
  if (buffer) {
    buffer->array = NULL;
  }
  pthread_mutex_unlock(&runtime->lock);
  if (!buffer) {
    return NESTI_FAIL(error, NEST_ERROR_ARGUMENT,
                      "nest_free: this runtime has no such array; was it freed already?");
  }
  nest_buffer_destroy(buffer);
  return NEST_OK;
}
