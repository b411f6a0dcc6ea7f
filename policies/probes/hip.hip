// Calls into each of HIP's device libraries. For hipcc it is a whole program.
#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
int main() {}
#endif

__global__ void k(float *f, double *d, int *i) {
    *f = sinf(*f) + cosf(*f) + tanf(*f) + expf(*f) + logf(*f) + powf(*f, *f) + sqrtf(*f) + fmaf(*f, *f, *f) + erff(*f);
    *d = sin(*d) + cos(*d) + tan(*d) + exp(*d) + log(*d) + pow(*d, *d) + sqrt(*d) + fma(*d, *d, *d) + erf(*d);
    atomicAdd(i, __popc(*i) + __clz(*i) + __shfl(*i, 1) + threadIdx.x);
}
