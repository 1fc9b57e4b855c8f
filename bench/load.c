#include "bench/load.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "support/clock.h"

#define BUSY_SWITCHES_PER_SECOND 120 /* measured: 300 or more beside a rival, up to 80 without */
#define BUSY_STOLEN_SHARE 0.02

enum {
    MIN_EVENTS = 4,    /* switches or ticks; fewer happen by chance in the shortest run */
    STOLEN_COLUMN = 7, /* of /proc/stat's first line; the later ones count time twice */
};

static tl_cpu_ticks read_ticks(void)
{
    tl_cpu_ticks ticks = {0};
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return ticks;
    char line[256];
    if (fgets(line, sizeof line, file)) {
        char *at = line + strlen("cpu");
        for (int column = 0; column <= STOLEN_COLUMN; column++) {
            ticks.stolen = strtoll(at, &at, 10);
            ticks.all += ticks.stolen;
        }
    }
    fclose(file);
    return ticks;
}

void tl_load_start(tl_load_meter *meter)
{
    meter->first = meter->last = read_ticks();
}

void tl_load_stop(tl_load_meter *meter)
{
    meter->last = read_ticks();
}

tl_load_reading tl_load_read(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (tl_load_reading){tl_now(), usage.ru_nivcsw};
}

void tl_load_add(tl_load_meter *meter, tl_load_reading before)
{
    tl_load_reading after = tl_load_read();
    meter->sampled.seconds += after.seconds - before.seconds;
    meter->sampled.switches += after.switches - before.switches;
}

const tl_machine_load *tl_describe_load(tl_arena *arena, const tl_load_meter *meter)
{
    if (meter->sampled.seconds == 0)
        return NULL;
    int64_t stolen = meter->last.stolen - meter->first.stolen;
    int64_t all = meter->last.all - meter->first.all;
    tl_machine_load load = {.involuntary_switches = meter->sampled.switches,
                            .switches_per_s =
                                (double)meter->sampled.switches / meter->sampled.seconds,
                            .stolen_fraction = all > 0 ? (double)stolen / (double)all : NAN};
    load.busy = (load.involuntary_switches >= MIN_EVENTS &&
                 load.switches_per_s > BUSY_SWITCHES_PER_SECOND) ||
                (stolen >= MIN_EVENTS && load.stolen_fraction > BUSY_STOLEN_SHARE);
    return tl_arena_copy(arena, &load, 1, sizeof load);
}
