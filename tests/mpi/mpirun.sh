#!/usr/bin/env bash
# Runs MPI processes on this machine alone, however few its cores.
# Usage: tests/mpi/mpirun.sh MPIRUN PROCESSES PROGRAM [ARG...]
set -euo pipefail

# Open MPI's settings; other implementations ignore them. Data moves through shared memory, and the
# launcher listens on the loopback interface only.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_mpi_yield_when_idle=1
# Containers often have no other user.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

exec "$1" -n "${@:2}"
