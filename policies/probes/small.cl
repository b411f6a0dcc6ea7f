// It has a private array, for which a stack protector would add a guard.
kernel void k(global float *p, int i) {
    float a[64];
    for (int j = 0; j < 64; j++)
        a[j] = p[j];
    a[i] = sin(*p);
    *p = a[i / 2];
}
