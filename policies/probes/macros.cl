// It uses macros of opencl-c-base.h, which clang reads again even where the header is precompiled.
kernel void k(global float *p, global double *d) {
    *p = sin(*p) + FLT_MAX;
    *d = pow(*d, M_PI);
}
