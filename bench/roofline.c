#include "bench/roofline.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "bench/file.h"

/* Peaks taken on a busy machine are too low. A result above them proves that, and has them taken
 * again: at once for the first few times, and later only after a pause. */
enum { EAGER_MEASUREMENTS = 3, PAUSE_SECONDS = 600 };

typedef struct {
    char folder[PATH_MAX], path[PATH_MAX]; /* empty if the user has no cache */
    int measurements;
    tl_cpu_peaks peaks;
} peak_cache;

static tl_roofline place(double peak_flops, double peak_bytes_per_second, const char *level,
                         const tl_workload *work, double seconds)
{
    if (!(peak_flops > 0 && peak_bytes_per_second > 0 && seconds > 0) ||
        work->flops + work->bytes == 0)
        return (tl_roofline){0};
    double computing = work->flops / peak_flops, moving = work->bytes / peak_bytes_per_second;
    return (tl_roofline){computing >= moving ? "compute" : level, peak_flops, peak_bytes_per_second,
                         fmax(computing, moving) / seconds};
}

tl_roofline tl_roofline_on_cpu(const tl_cpu_peaks *peaks, const tl_workload *work, double seconds)
{
    double flops = work->dtype == TL_F64 ? peaks->f64_flops : peaks->f32_flops;
    if (work->working_bytes <= peaks->cache_bytes)
        return place(flops, peaks->cache_bytes_per_second, "cache", work, seconds);
    if (work->working_bytes <= peaks->shared_bytes)
        return place(flops, peaks->shared_bytes_per_second, "shared cache", work, seconds);
    return place(flops, peaks->bytes_per_second, "memory", work, seconds);
}

static void locate(peak_cache *cache, const char *model, const tl_context_options *options)
{
    const char *root = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (root && root[0] == '/')
        snprintf(cache->folder, sizeof cache->folder, "%s/tlbench", root);
    else if (home && home[0])
        snprintf(cache->folder, sizeof cache->folder, "%s/.cache/tlbench", home);
    else
        return;
    char key[200];
    snprintf(key, sizeof key, "%s-%d-%.32s-%s", TL_VERSION, options->threads,
             options->cpu_name ? options->cpu_name : "native", model);
    for (char *c = key; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '.')
            *c = '-';
    snprintf(cache->path, sizeof cache->path, "%s/peaks-%s.json", cache->folder, key);
}

static void load(peak_cache *cache)
{
    tl_cpu_peaks *p = &cache->peaks;
    json_t *saved = json_load_file(cache->path, 0, NULL);
    if (json_unpack(saved, "{si sF sF sF sF sF sF sF}", "measurements", &cache->measurements,
                    "f32_flops", &p->f32_flops, "f64_flops", &p->f64_flops, "bytes_per_second",
                    &p->bytes_per_second, "cache_bytes_per_second", &p->cache_bytes_per_second,
                    "shared_bytes_per_second", &p->shared_bytes_per_second, "cache_bytes",
                    &p->cache_bytes, "shared_bytes", &p->shared_bytes) != 0) {
        cache->measurements = 0;
        *p = (tl_cpu_peaks){0};
    }
    json_decref(saved);
}

static tl_status write_peaks(FILE *out, const void *content, tl_diag *diag)
{
    const peak_cache *cache = content;
    const tl_cpu_peaks *p = &cache->peaks;
    json_t *saved = json_pack(
        "{si sf sf sf sf sf sf sf}", "measurements", cache->measurements, "f32_flops", p->f32_flops,
        "f64_flops", p->f64_flops, "bytes_per_second", p->bytes_per_second,
        "cache_bytes_per_second", p->cache_bytes_per_second, "shared_bytes_per_second",
        p->shared_bytes_per_second, "cache_bytes", p->cache_bytes, "shared_bytes", p->shared_bytes);
    int failed = json_dumpf(saved, out, JSON_INDENT(2));
    json_decref(saved);
    return failed ? tl_fail_memory(diag) : TL_OK;
}

/* Keeps the best of each rate. A cache that cannot be written only costs time. */
static tl_status measure(peak_cache *cache, const tl_context_options *options, tl_diag *diag)
{
    tl_cpu_peaks old = cache->peaks, *best = &cache->peaks;
    TL_TRY(tl_cpu_measure_peaks(options, best, diag));
    best->f32_flops = fmax(best->f32_flops, old.f32_flops);
    best->f64_flops = fmax(best->f64_flops, old.f64_flops);
    best->bytes_per_second = fmax(best->bytes_per_second, old.bytes_per_second);
    best->cache_bytes_per_second = fmax(best->cache_bytes_per_second, old.cache_bytes_per_second);
    best->shared_bytes_per_second =
        fmax(best->shared_bytes_per_second, old.shared_bytes_per_second);
    cache->measurements++;
    tl_diag ignored;
    if (cache->path[0] && tl_make_folders(cache->folder, &ignored) == TL_OK)
        tl_write_file(cache->path, write_peaks, cache, &ignored);
    return TL_OK;
}

static bool may_measure_again(const peak_cache *cache)
{
    struct stat about;
    return cache->measurements < EAGER_MEASUREMENTS || stat(cache->path, &about) != 0 ||
           time(NULL) - about.st_mtime > PAUSE_SECONDS;
}

static tl_status place_on_cpu(const tl_crew *crew, const tl_workload *work, double seconds,
                              tl_roofline *roofline, tl_diag *diag)
{
    const tl_member *member = &crew->members[0];
    tl_context_options options = {.threads = tl_crew_threads(crew),
                                  .cpu_name = member->options.cpu_name,
                                  .cancel = member->options.cancel};
    /* A bf16 dot-product instruction does two multiply-adds where f32's does one. */
    bool is_doubled =
        work->dtype == TL_BF16 && member->device.precisions[TL_BF16] == TL_PRECISION_NATIVE;
    peak_cache cache = {0};
    locate(&cache, member->device.name, &options);
    load(&cache);
    for (bool is_fresh = false;; is_fresh = true) {
        tl_cpu_peaks peaks = cache.peaks;
        peaks.f32_flops *= is_doubled ? 2 : 1;
        *roofline = tl_roofline_on_cpu(&peaks, work, seconds);
        bool is_doubtful = roofline->fraction > 1 && may_measure_again(&cache);
        if (is_fresh || (cache.measurements > 0 && !is_doubtful))
            return TL_OK;
        /* Without room to measure the peaks, the result stands without them. */
        tl_status status = measure(&cache, &options, diag);
        if (status != TL_OK)
            return status == TL_INTERRUPTED ? status : TL_OK;
    }
}

tl_status tl_roofline_place(const tl_crew *crew, const tl_workload *work, double seconds,
                            tl_roofline *roofline, tl_diag *diag)
{
    const tl_member *first = &crew->members[0];
    *roofline = (tl_roofline){0};
    for (int i = 0; i < crew->count; i++)
        if (!tl_target_equal(&crew->members[i].target, &first->target))
            return TL_OK;
    tl_workload all = *work;
    all.flops *= crew->count;
    all.bytes *= crew->count;
    all.working_bytes *= crew->count;
    if (first->target.backend->is_gpu)
        *roofline = place(first->device.peak_flops[work->dtype],
                          first->device.peak_bytes_per_second, "memory", &all, seconds);
    else if (first->target.backend != &tl_backend_reference)
        return place_on_cpu(crew, &all, seconds, roofline, diag);
    return TL_OK;
}
