#include "tests/cuda/on_gpu.h"

#include <stdlib.h>
#include <string.h>

#include "backends/staged/staged.h"
#include "tests/cuda/double/double.h"
#include "tests/harness/random_programs.h"

gpu_under_test gpu;
static coverage *seen; /* set while programs are random */

static tl_machine machine(void)
{
    tl_machine chosen = tl_nominal_core;
    if (gpu.is_gpu_machine) {
        chosen = tl_backend_cuda.machine(&(tl_context_options){0});
        chosen.cache_bytes = 50 << 20;
    }
    if (gpu.prefers_lists)
        chosen.operations_per_second = chosen.bytes_per_second = 1e3;
    if (gpu.cache_bytes)
        chosen.cache_bytes = (double)gpu.cache_bytes;
    return chosen;
}

void check_on_gpu(const char *text, const char *pipeline, int number)
{
    run_settings settings = {.pipeline = pipeline,
                             .backend = &tl_backend_cuda,
                             .context.device = number % gpu.device_count,
                             .optimizer = {.machine = machine(), .memory_limit = gpu.memory_limit},
                             .seen = seen};
    check_agrees(text, settings);
    double_report report = double_inspect();
    gpu.launches += report.launches;
    gpu.skipped_tiles += report.votes_against;
    if (report.violation[0] || report.held)
        FAIL("%d handles held; %s\n%s", report.held, report.violation, text);
    double_reset((double_settings){.is_off = gpu.is_real});
}

void check_random(char *(*generate)(uint64_t seed), int count)
{
    coverage counts = {0};
    seen = &counts;
    seed_range seeds = random_seeds(count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text = generate(seed);
        gpu.cache_bytes = seed % 3 ? 0 : 4096;
        check_on_gpu(text, seed % 4 ? "standard" : "none", (int)(seed / 4));
        free(text);
    }
    seen = NULL;
    gpu.cache_bytes = 0;
    check_coverage(&counts);
}

static bool has_parts(const tl_node *node)
{
    return node->rank > 0 && strcmp(node->indices[0].name, "part") == 0;
}

step_lines list_steps(const char *text)
{
    tl_diag diag;
    tl_listing listing;
    step_lines lines = {""};
    char *steps = lines.text;
    tl_module *module = compile_program(text);
    tl_optimizer_options options = {.machine = machine(), .memory_limit = gpu.memory_limit};
    tl_graph *graph = optimize_copy(module->graph, "standard", &options);
    REQUIRE_OK(
        tl_staged_explain(&tl_backend_cuda, &(tl_context_options){0}, graph, &listing, &diag),
        &diag);
    for (int i = 0; i < listing.count; i++)
        snprintf(steps + strlen(steps), sizeof lines.text - strlen(steps), "%s: %s%s\n",
                 listing.steps[i].kernel, listing.steps[i].detail,
                 has_parts(listing.steps[i].node) ? ", two stages" : "");
    tl_graph_destroy(listing.graph);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return lines;
}

void check_kernel(const char *expected, const char *text)
{
    CHECK_CONTAINS(list_steps(text).text, expected);
    check_on_gpu(text, "standard", 0);
}

void check_no_kernel(const char *unwanted, const char *text)
{
    if (strstr(list_steps(text).text, unwanted))
        FAIL("the plan has '%s':\n%s", unwanted, text);
    check_on_gpu(text, "standard", 0);
}

int run_gpu_tests(const test_case *tests, int count, int argc, char **argv)
{
    tl_context *kept_open[2] = {0}; /* a real device is slow to start again */
    enum { SKIPPED = 77 };
    gpu.is_real = getenv("TL_REAL_GPU");
    double_reset((double_settings){.is_off = gpu.is_real});
    tl_diag why_not;
    for (tl_device_info info; gpu.device_count < TL_COUNT(kept_open); gpu.device_count++) {
        tl_context_options options = {.device = gpu.device_count};
        if (tl_backend_cuda.probe(&options, &info, &why_not) != TL_OK)
            break;
        if (gpu.is_real)
            tl_backend_cuda.open(&options, &kept_open[gpu.device_count], &why_not);
    }
    if (gpu.device_count == 0) {
        printf("no GPU: %s\n", why_not.text);
        return gpu.is_real ? SKIPPED : EXIT_FAILURE;
    }
    int status = run_tests(tests, (size_t)(count - !gpu.is_real), argc, argv);
    for (int i = 0; i < gpu.device_count; i++)
        tl_backend_cuda.close(kept_open[i]);
    return status;
}
