/* The roofline's bounds, from the back end's own kernels on the kindest problems. */
#include "backends/cpu/peaks.h"

#include <math.h>

#include "backends/backend.h"
#include "support/clock.h"
#include "support/host.h"

#define SECONDS_EACH 0.03

typedef struct {
    tl_graph *graph;
    int64_t threads, bytes;
} trial;

void tl_add_peak_products(tl_graph *graph, int64_t threads)
{
    tl_index copy = {.extent = 16 * threads, .name = "copy"};
    tl_index again = {.extent = 64, .name = "again"}, i = {.extent = 6, .name = "i"};
    tl_index j = {.extent = 64, .name = "j"};
    tl_index k = {.extent = 256 / tl_real_size(graph), .name = "k"};
    tl_node *a = tl_graph_add_input(graph, "A", (tl_index[]){again, i, j}, 3);
    tl_node *b = tl_graph_add_input(graph, "B", (tl_index[]){copy, j, k}, 3);
    tl_node *c = tl_graph_add_node(graph, "C", (tl_index[]){copy, i, k, again, j}, 3, 5);
    tl_node_define(graph, c, TL_REDUCE_SUM,
                   tl_binary(graph, TL_OP_MUL, tl_load_at(graph, a, (int[]){3, 1, 4}),
                             tl_load_at(graph, b, (int[]){0, 4, 2})),
                   NULL);
    tl_graph_add_output(graph, c);
    tl_graph_sort(graph);
}

static tl_status build_products(void *context, tl_diag *diag)
{
    (void)diag;
    const trial *t = context;
    tl_add_peak_products(t->graph, t->threads);
    return TL_OK;
}

/* Row sums of the product of two tensors that take that many bytes together. */
static tl_status build_streams(void *context, tl_diag *diag)
{
    (void)diag;
    const trial *t = context;
    tl_graph *graph = t->graph;
    tl_index axes[] = {{.extent = 16 * t->threads, .name = "row"},
                       {.extent = t->bytes / (16 * t->threads) / 512 * 64, .name = "column"}};
    tl_node *a = tl_graph_add_input(graph, "A", axes, 2),
            *b = tl_graph_add_input(graph, "B", axes, 2);
    tl_node *sums = tl_graph_add_node(graph, "s", axes, 1, 2);
    tl_node_define(
        graph, sums, TL_REDUCE_SUM,
        tl_binary(graph, TL_OP_ADD, tl_load_at(graph, a, NULL), tl_load_at(graph, b, NULL)), NULL);
    tl_graph_add_output(graph, sums);
    tl_graph_sort(graph);
    return TL_OK;
}

typedef struct {
    tl_tensors inputs, outputs;
    tl_exec *exec;
} resources;

static tl_status time_best_run(tl_context *context, const tl_graph *graph, resources *r,
                               double *best, tl_diag *diag)
{
    TL_TRY(tl_tensors_alloc(&r->inputs, &graph->inputs, diag));
    TL_TRY(tl_tensors_alloc(&r->outputs, &graph->outputs, diag));
    for (int i = 0; i < r->inputs.count; i++)
        for (int64_t cell = 0; cell < r->inputs.items[i].cells; cell++)
            tl_tensor_set(&r->inputs.items[i], cell, 0.5);
    TL_TRY(tl_backend_cpu.compile(context, graph, &r->exec, diag));
    TL_TRY(tl_backend_cpu.bind(r->exec, &r->inputs, &r->outputs, diag));
    *best = INFINITY;
    double end = tl_now() + SECONDS_EACH;
    for (int runs = 0; runs < 3 || tl_now() < end; runs++) {
        double seconds;
        TL_TRY(tl_backend_cpu.run(r->exec, 1, &seconds, diag));
        *best = fmin(*best, seconds);
    }
    return TL_OK;
}

static tl_status measure(tl_context *context, tl_guarded_fn *build, tl_dtype dtype, trial t,
                         double *rate, tl_diag *diag)
{
    t.graph = tl_graph_create(dtype);
    if (!t.graph)
        return tl_fail_memory(diag);
    resources r = {0};
    double seconds = INFINITY;
    tl_status status = tl_arena_guard(&t.graph->arena, build, &t, diag);
    if (status == TL_OK)
        status = time_best_run(context, t.graph, &r, &seconds, diag);
    if (status == TL_OK) { /* a term is two operations, or two cells read */
        const tl_node *node = t.graph->outputs.items[0];
        *rate = 2 * tl_node_volume(node, 0, node->index_count) *
                (t.bytes ? (double)sizeof(float) : 1) / seconds;
    }
    tl_backend_cpu.destroy(r.exec);
    tl_tensors_free(&r.inputs);
    tl_tensors_free(&r.outputs);
    tl_graph_destroy(t.graph);
    return status;
}

static tl_status measure_all(tl_context *context, int threads, const tl_host *host,
                             tl_cpu_peaks *peaks, tl_diag *diag)
{
    *peaks = (tl_cpu_peaks){.cache_bytes = (double)(threads * host->l2_bytes)};
    peaks->shared_bytes = peaks->cache_bytes + (double)host->l3_bytes;
    double beyond = fmin(fmin(3 * peaks->shared_bytes, 1 << 30), host->memory_bytes / 4);
    const struct {
        double bytes, *rate;
    } levels[] = {
        {peaks->cache_bytes / 2, &peaks->cache_bytes_per_second},
        {fmin(2 * peaks->cache_bytes, peaks->shared_bytes), &peaks->shared_bytes_per_second},
        {beyond, &peaks->bytes_per_second}};
    TL_TRY(measure(context, build_products, TL_F32, (trial){.threads = threads}, &peaks->f32_flops,
                   diag));
    TL_TRY(measure(context, build_products, TL_F64, (trial){.threads = threads}, &peaks->f64_flops,
                   diag));
    for (int i = 0; i < TL_COUNT(levels); i++)
        TL_TRY(measure(context, build_streams, TL_F32,
                       (trial){.threads = threads, .bytes = (int64_t)levels[i].bytes},
                       levels[i].rate, diag));
    return TL_OK;
}

tl_status tl_cpu_measure_peaks(const tl_context_options *options, tl_cpu_peaks *peaks,
                               tl_diag *diag)
{
    tl_host host;
    tl_context *context;
    tl_host_describe(&host);
    TL_TRY(tl_backend_cpu.open(options, &context, diag));
    tl_status status = measure_all(context, options->threads > 0 ? options->threads : host.threads,
                                   &host, peaks, diag);
    tl_backend_cpu.close(context);
    return status;
}
