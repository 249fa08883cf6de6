/* Stands in for libnccl.so.2. With FAILING_NCCL=start it cannot start. Otherwise rank 1 cannot
   send, and the other ranks' streams wait for it, as real ones would, until they abort. */
#include <cuda_runtime.h>
#include <nccl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int own_rank;
static atomic_bool aborted;

static void wait_for_abort(void *unused) {
    (void)unused;
    while (!aborted)
        usleep(1000);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config) {
    (void)nranks, (void)commId, (void)config;
    const char *mode = getenv("FAILING_NCCL");
    own_rank = rank;
    aborted = false;
    *comm = (ncclComm_t)&own_rank;
    return mode && strcmp(mode, "start") == 0 ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    (void)sendbuff, (void)count, (void)datatype, (void)peer, (void)comm;
    return own_rank == 1 || cudaLaunchHostFunc(stream, wait_for_abort, NULL) != cudaSuccess
               ? ncclSystemError
               : ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    (void)recvbuff, (void)op;
    return ncclSend(sendbuff, count, datatype, 0, comm, stream);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    (void)recvbuff, (void)count, (void)datatype, (void)peer, (void)comm, (void)stream;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    (void)comm;
    aborted = true;
    return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    (void)comm;
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    return ncclCommAbort(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    (void)comm;
    return *asyncError = ncclSuccess;
}

ncclResult_t ncclGetVersion(int *version) {
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    *uniqueId = (ncclUniqueId){0};
    return ncclSuccess;
}

ncclResult_t ncclGroupStart(void) {
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclSuccess ? "no error" : "unhandled system error";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm;
    return "the link is down";
}
