#include "input.h"

#include "block.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  PADDING_BYTES = 1 + BLOCK_BYTES,
  READ_BYTES = 1 << 20,
  DROP_BYTES = 16 << 20
};

bool input_adopt(input *file, buffer bytes, reporter *report) {
  char *memory = realloc(bytes.bytes, bytes.length + PADDING_BYTES);
  if (!memory) {
    free(bytes.bytes);
    return report_no_memory(report);
  }
  memset(memory + bytes.length, '\n', PADDING_BYTES);
  *file = (input){.text = {memory, memory + bytes.length}, .memory = memory};
  return true;
}

/* The file is laid over a longer anonymous mapping, which supplies the padding. Only its last page
 * becomes writable, so that a file larger than memory needs no swap space. */
static bool map_file(input *file, int descriptor) {
  struct stat facts;
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size < READ_BYTES ||
      lseek(descriptor, 0, SEEK_CUR) != 0) {
    return false;
  }
  size_t length = (size_t)facts.st_size;
  size_t padded = length + PADDING_BYTES;
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t tail = length / page * page;
  char *memory = mmap(NULL, padded, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return false;
  }
  if (mmap(memory, length, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) == MAP_FAILED ||
      mprotect(memory + tail, padded - tail, PROT_READ | PROT_WRITE) != 0) {
    munmap(memory, padded);
    return false;
  }
  memset(memory + length, '\n', PADDING_BYTES);
  *file = (input){.text = {memory, memory + length}, .memory = memory, .mapped_bytes = padded};
  return true;
}

static bool read_file(input *file, int descriptor, const char *path, reporter *report) {
  buffer bytes = {0};
  while (buffer_reserve(&bytes, READ_BYTES)) {
    ssize_t count = read(descriptor, bytes.bytes + bytes.length, READ_BYTES);
    if (count == 0) {
      return input_adopt(file, bytes, report);
    }
    if (count > 0) {
      bytes.length += (size_t)count;
    } else if (errno != EINTR) {
      break;
    }
    if (bytes.length >= READ_BYTES) {
      report_progress(report, "reading", bytes.length / 1000000, " MB");
    }
  }
  report_failure(report, "cannot read %s: %s", path, strerror(errno));
  free(bytes.bytes);
  return false;
}

bool input_open(input *file, const char *path, reporter *report) {
  if (strcmp(path, "-") == 0) {
    return map_file(file, STDIN_FILENO) || read_file(file, STDIN_FILENO, "standard input", report);
  }
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return report_failure(report, "cannot open %s: %s", path, strerror(errno));
  }
  bool opened = map_file(file, descriptor) || read_file(file, descriptor, path, report);
  close(descriptor);
  return opened;
}

static bool drop_some_pages(void *context, size_t index) {
  const input *file = context;
  return madvise(file->memory + index * DROP_BYTES, DROP_BYTES, MADV_DONTNEED) == 0;
}

void input_drop_pages(input *file, const environment *env) {
  parallel_for(env, NULL, file->mapped_bytes / DROP_BYTES, drop_some_pages, file);
}

void input_close(input *file) {
  if (file->mapped_bytes) {
    munmap(file->memory, file->mapped_bytes);
  } else {
    free(file->memory);
  }
  *file = (input){0};
}

size_t line_of(span text, const char *place) {
  size_t line = 1;
  for (const char *at = text.begin; at < place; at++) {
    line += ends_line(at);
  }
  return line;
}
