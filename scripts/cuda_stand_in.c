// Stands in for NVIDIA's driver, runtime and cuBLAS, for check_placement.py. Memory is the host's, and kernels do nothing.
//
// It appends a letter to the file STAND_IN_LOG for each piece of work outside a capture: G for the launch of a graph, K
// for that of a kernel, U for an upload and C for another copy. X is work during another thread's capture, which a real
// driver would refuse.

#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_int captures;
static _Thread_local int is_capturing;
static int log_file;

__attribute__((constructor)) static void open_log(void) {
    log_file = open(getenv("STAND_IN_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static int record(char letter) {
    if (is_capturing) return 0;
    if (captures > 0) letter = 'X';
    return letter && write(log_file, &letter, 1) != 1;
}

static int allocate(void **address, size_t size) {
    if (posix_memalign(address, 256, size + 1)) return 2;
    memset(*address, 0, size);
    return record(0);
}

static int release(void *address) {
    free(address);
    return record(0);
}

static int copy(char letter, void *to, const void *from, size_t size) {
    memmove(to, from, size);
    return record(letter);
}

static int handle(void *place) {
    static char anything[64];
    *(void **)place = anything;
    return 0;
}

static int answer(int *place, int value) {
    *place = value;
    return 0;
}

// The driver.
int cuDriverGetVersion(int *version) { return answer(version, atoi(getenv("STAND_IN_VERSION"))); }
int cuDeviceGet(int *device) { return answer(device, 0); }
int cuDeviceGetAttribute(int *value) { return answer(value, 0); }
int cuDevicePrimaryCtxRetain(void *context) { return handle(context); }
int cuCtxGetCurrent(void *context) { return handle(context); }
int cuStreamCreate(void *stream) { return handle(stream); }
int cuEventCreate(void *event) { return handle(event); }
int cuMemAlloc_v2(void **address, size_t size) { return allocate(address, size); }
int cuMemHostAlloc(void **address, size_t size) { return allocate(address, size); }
int cuMemFree_v2(void *address) { return release(address); }
int cuMemFreeHost(void *address) { return release(address); }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t size) { return copy('U', to, from, size); }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t size) { return copy('C', to, from, size); }
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t size) { return copy('C', to, from, size); }

// The runtime.
cudaError_t cudaGetDeviceCount(int *count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int *device) { return answer(device, 0); }
cudaError_t cudaDriverGetVersion(int *version) { return answer(version, 13000); }
cudaError_t cudaRuntimeGetVersion(int *version) { return answer(version, 13000); }
cudaError_t cudaMalloc(void **address, size_t size) { return allocate(address, size); }
cudaError_t cudaMallocHost(void **address, size_t size) { return allocate(address, size); }
cudaError_t cudaFree(void *address) { return release(address); }
cudaError_t cudaFreeHost(void *address) { return release(address); }
cudaError_t cudaDeviceSynchronize(void) { return record(0); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { return handle(stream); }
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) { return record('G'); }
const char *cudaGetErrorName(cudaError_t error) { return "an error of the stand-in"; }
const char *cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }
int __cudaGetKernel(void *kernel) { return handle(kernel); }
int __cudaLaunchKernel(void) { return record('K'); }

void *__cudaRegisterFatBinary(void) {
    static void *binary;
    return &binary;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    *properties = (struct cudaDeviceProp){
        .major = 9,
        .multiProcessorCount = 100,
        .warpSize = 32,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiProcessor = 2048,
        .maxThreadsDim = {1024, 1024, 64},
        .maxGridSize = {1 << 30, 65535, 65535},
        .sharedMemPerBlock = 48 << 10,
        .totalGlobalMem = 1ul << 34,
    };
    return 0;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    *available = *total = 1ul << 34;
    return 0;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return copy(kind == cudaMemcpyHostToDevice ? 'U' : 'C', to, from, size);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    record(0);
    is_capturing = 1;
    captures++;
    return 0;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    *status = is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return 0;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    captures--;
    is_capturing = 0;
    return handle(graph);
}

// cuBLAS.
int cublasCreate_v2(void *library) { return handle(library); }
int cublasLtCreate(void *library) { return handle(library); }
int cublasSgeam(void) { return record('K'); }
int cublasSgemm_v2(void) { return record('K'); }
int cublasSgemmBatched(void) { return record('K'); }
int cublasSgemmStridedBatched(void) { return record('K'); }
