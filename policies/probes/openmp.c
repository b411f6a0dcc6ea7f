// A target region that calls nothing of a device library.
int main(void) {
    int a = 1;
#pragma omp target parallel map(a)
    a = 0;
    return a;
}
