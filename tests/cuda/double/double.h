/* A stand-in for the CUDA driver and cuBLAS, with two devices. The linker puts it behind dlopen in
 * the test programs, and nowhere else. It refuses what the manuals forbid, checks every access to
 * device memory, and runs kernels by compiling their IR for the host. Its clock stands still. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_off;         /* the system's own libraries are used */
    const char *missing; /* libraries and symbols whose names start so are not found */
    bool has_no_device;
    int capability;                           /* 90 if 0 */
    double memory_bytes;                      /* of each device; 1 GiB if 0 */
    int shared_bytes;                         /* the most for a thread block; 227 KiB if 0 */
    bool refuses_epilogues, refuses_products; /* cuBLAS then finds no algorithm for them */
    int failing_call;                         /* counted from 1 */
} double_settings;

typedef struct {
    int calls, launches, replays, uploads, products;
    int votes_against;      /* of whole thread blocks */
    int held;               /* handles and allocations that have not been released */
    const char *names[512]; /* of the first calls */
    const char *failed;     /* the function that `failing_call` named */
    char violation[256];    /* the first thing done wrong, or empty */
} double_report;

/* Also starts a new report, except for `held`. */
void double_reset(double_settings settings);
double_report double_inspect(void);
