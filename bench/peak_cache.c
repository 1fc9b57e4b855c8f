#include "bench/peak_cache.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "support/file.h"

enum {
    EAGER_MEASUREMENTS = 3,
    PAUSE_SECONDS = 600,
    METHOD = 2, /* a file keeps the best rate that it has seen, so another method needs its own */
};

static void locate(tl_peak_cache *cache, const char *model, const tl_context_options *options)
{
    const char *root = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (root && root[0] == '/')
        snprintf(cache->folder, sizeof cache->folder, "%s/tlbench", root);
    else if (home && home[0])
        snprintf(cache->folder, sizeof cache->folder, "%s/.cache/tlbench", home);
    else
        return;
    char key[200];
    snprintf(key, sizeof key, "%s.%d-%d-%.32s-%s", TL_VERSION, METHOD, options->threads,
             options->cpu_name ? options->cpu_name : "native", model);
    for (char *c = key; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '.')
            *c = '-';
    snprintf(cache->path, sizeof cache->path, "%s/peaks-%s.json", cache->folder, key);
}

void tl_peak_cache_load(tl_peak_cache *cache, const char *model, const tl_context_options *options)
{
    *cache = (tl_peak_cache){0};
    locate(cache, model, options);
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
    const tl_peak_cache *cache = content;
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

/* A cache that cannot be written only costs time. */
tl_status tl_peak_cache_measure(tl_peak_cache *cache, const tl_context_options *options,
                                tl_diag *diag)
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

bool tl_peak_cache_may_measure_again(const tl_peak_cache *cache)
{
    struct stat about;
    return cache->measurements < EAGER_MEASUREMENTS || stat(cache->path, &about) != 0 ||
           time(NULL) - about.st_mtime > PAUSE_SECONDS;
}
