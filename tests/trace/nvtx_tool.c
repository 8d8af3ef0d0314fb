/* The smallest profiler: NVTX loads it through NVTX_INJECTION64_PATH, and it appends a line of
 * tab-separated fields to NVTX_LOG for each range's start and end. Names are in hexadecimal. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *log_file;
static atomic_ullong range_count;

/* A handle is the text that it stands for. NVTX never frees one, so they are kept in a list. */
typedef struct kept_text {
  struct kept_text *next;
  char text[];
} kept_text;

static _Atomic(kept_text *) kept_texts;

static void *keep(const char *text) {
  const size_t bytes = strlen(text) + 1;
  kept_text *kept = malloc(sizeof *kept + bytes);
  if (!kept) {
    abort();
  }
  kept->next = atomic_exchange(&kept_texts, kept);
  return memcpy(kept->text, text, bytes);
}

static nvtxDomainHandle_t create_domain(const char *name) {
  return keep(name);
}

static nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char *text) {
  (void)domain;
  return keep(text);
}

static nvtxRangeId_t start_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
  const unsigned long long id = ++range_count;
  const int is_registered = range->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  const long long payload = range->payloadType ? range->payload.llValue : -1;
  flockfile(log_file);
  fprintf(log_file, "start\t%llu\t%s\t%u\t%lld\t", id, (const char *)domain, range->category,
          payload);
  for (const char *next = is_registered ? (const char *)range->message.registered : ""; *next;) {
    fprintf(log_file, "%02x", (unsigned char)*next++);
  }
  fputc('\n', log_file);
  funlockfile(log_file);
  return id;
}

static void end_range(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
  (void)domain;
  fprintf(log_file, "end\t%llu\n", (unsigned long long)id);
  fflush(log_file);
}

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t find);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t find) {
  const NvtxExportTableCallbacks *callbacks = find(NVTX_ETID_CALLBACKS);
  const char *path = getenv("NVTX_LOG");
  NvtxFunctionTable table = NULL;
  unsigned size = 0;
  if (!log_file && path) {
    log_file = fopen(path, "a");
  }
  if (!log_file || !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) {
    return 0;
  }
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
  *table[NVTX_CBID_CORE2_DomainRegisterStringA] = (NvtxFunctionPointer)register_string;
  *table[NVTX_CBID_CORE2_DomainRangeStartEx] = (NvtxFunctionPointer)start_range;
  *table[NVTX_CBID_CORE2_DomainRangeEnd] = (NvtxFunctionPointer)end_range;
  return 1;
}
