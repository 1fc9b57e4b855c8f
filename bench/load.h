/* How much other work got in the way of the samples. */
#pragma once

#include "results/parts.h"

/* The system's running totals. */
typedef struct {
    double seconds;
    int64_t switches; /* involuntary ones, of all this process's threads */
} tl_load_reading;

typedef struct {
    int64_t stolen, all; /* of all CPUs, in the kernel's ticks */
} tl_cpu_ticks;

/* All zero has measured nothing. */
typedef struct {
    tl_load_reading sampled; /* summed over the samples */
    tl_cpu_ticks first, last;
} tl_load_meter;

/* Before the first sample and after the last. Each reads a file. */
void tl_load_start(tl_load_meter *meter);
void tl_load_stop(tl_load_meter *meter);

/* Before each sample and after it. Each is one system call. */
tl_load_reading tl_load_read(void);
void tl_load_add(tl_load_meter *meter, tl_load_reading before);

/* NULL if it has measured nothing. Needs the arena's guard. */
const tl_machine_load *tl_describe_load(tl_arena *arena, const tl_load_meter *meter);
