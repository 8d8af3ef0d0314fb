/* The collective steps. Each returns whether it succeeded, with the same answer in every process
 * unless MPI itself fails. */
#ifndef NESTRT_MPI_PEERS_H
#define NESTRT_MPI_PEERS_H

#include "mpi/support.h"

#include <mpi.h>

typedef struct nesti_peers {
  MPI_Comm communicator;
  int self;
  int count;
} nesti_peers;

/* Whether an MPI function returned success. */
bool nesti_mpi_succeeded(int code, nest_error *error);

/* Checks the communicator. It is not collective. */
bool nesti_peers_open(MPI_Comm communicator, nesti_peers *peers, nest_error *error);

/* Whether no process has an error. If some have, all get that of the first. */
bool nesti_peers_agree(const nesti_peers *peers, nest_error *error);

/* A parcel of bytes for, or from, each process. */
typedef struct nesti_parcels {
  int64_t *sizes;
  /* MPI counts in ints, so parcels are padded to whole units that are large enough for that. */
  int unit_bytes;
  int *unit_counts;
  int *unit_starts;
  char *bytes;
} nesti_parcels;

/* Allocates the lists of `parcels`, with sizes of zero. It is not collective. */
bool nesti_parcels_create(const nesti_peers *peers, nesti_blocks *blocks, nesti_parcels *parcels,
                          nest_error *error);

static inline char *nesti_parcel(const nesti_parcels *parcels, int process) {
  return parcels->bytes + (int64_t)parcels->unit_starts[process] * parcels->unit_bytes;
}

/* Given the sizes of `out`, learns those of `in`, and makes room for both in at most `most_units`,
 * which must be above the number of processes. */
bool nesti_parcels_plan(const nesti_peers *peers, int most_units, nesti_blocks *blocks,
                        nesti_parcels *out, nesti_parcels *in, nest_error *error);

bool nesti_parcels_exchange(const nesti_peers *peers, const nesti_parcels *out, nesti_parcels *in,
                            nest_error *error);

#endif
