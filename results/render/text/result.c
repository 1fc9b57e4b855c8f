#include <string.h>

#include "results/render/text/parts.h"
#include "results/render/text/text.h"

/* A median whose interval reaches further than this is called noisy. */
#define NOISY 0.05

enum { MAX_ECHOED_LINES = 8 };

static void add_phase(tl_text_table *table, const char *phase, const char *where,
                      const tl_summary *times, int64_t batch)
{
    if (!times)
        return;
    tl_table_add(table, "%s\t%s\t%s\t", phase, where, tl_show_ms(times->median_ms).text);
    if (tl_interval_is_known(times->ci95_ms))
        tl_table_add(table, "%s to %s", tl_show_ms(times->ci95_ms.low).text,
                     tl_show_ms(times->ci95_ms.high).text);
    tl_table_add(table, "\t%s\t%s\t%" PRId64, tl_show_ms(times->min_ms).text,
                 tl_show_ms(times->max_ms).text, times->iterations);
    if (batch > 1)
        tl_table_add(table, " x %" PRId64, batch);
    tl_table_add(table, "\t%" PRId64 "\n", times->outliers);
}

static void add_execution(tl_text_table *table, const char *where, const tl_execution *execution)
{
    add_phase(table, "execution", where, &execution->times, execution->batch);
    for (int i = 0; i < execution->contexts.count; i++) {
        const tl_context_times *context = &execution->contexts.items[i];
        char label[32];
        snprintf(label, sizeof label, "  %s %d", *context->host ? "rank" : "context", i);
        add_phase(table, label, *context->host ? context->host : context->name, &context->times, 1);
    }
}

static void print_phases(FILE *out, const tl_result *result)
{
    tl_text_table table = {.alignment = "llrrrrrr"};
    tl_table_add(&table, "phase\t\tmedian\t95%% interval\tmin\tmax\tsamples\toutliers\n");
    add_phase(&table, "compilation", "", result->compilation, 1);
    if (result->optimization)
        add_phase(&table, "optimization", "", &result->optimization->times, 1);
    for (int i = 0; i < result->backends.count; i++) {
        const tl_backend_result *backend = &result->backends.items[i];
        add_phase(&table, "codegen", backend->name, backend->codegen, 1);
        if (backend->execution)
            add_execution(&table, backend->name, backend->execution);
    }
    fputc('\n', out);
    tl_table_print(&table, out);
}

static void print_passes(FILE *out, const tl_optimization *optimization)
{
    tl_text_table table = {.alignment = "lrrr"};
    int changed = 0;
    for (int i = 0; i < optimization->passes.count; i++) {
        const tl_pass_effect *pass = &optimization->passes.items[i];
        if (!pass->changed)
            continue;
        if (changed++ == 0)
            tl_table_add(&table, "pass\tmedian\tnodes\toperations\n");
        tl_table_add(&table, "%s\t%s\t%" PRId64 " -> %" PRId64 "\t%s -> %s\n", pass->name,
                     tl_show_ms(pass->median_ms).text, pass->nodes_before, pass->nodes_after,
                     tl_show_count(pass->flops_before).text, tl_show_count(pass->flops_after).text);
    }
    if (optimization->passes.count > 0)
        fputs(changed > 0 ? "\n" : "\n  No pass changed anything.\n", out);
    tl_table_print(&table, out);
}

static void print_rates(FILE *out, const tl_execution *execution, const tl_roof *roofline)
{
    const struct {
        double rate;
        tl_shown (*show)(double);
        const char *unit;
    } rates[] = {{execution->gflops, tl_show_rate, "GFLOP/s"},
                 {execution->gbytes_per_s, tl_show_rate, "GB/s"},
                 {execution->elements_per_s, tl_show_count, "elements/s"}};
    int shown = 0;
    for (int i = 0; i < TL_COUNT(rates); i++)
        if (rates[i].rate > 0 && isfinite(rates[i].rate))
            fprintf(out, "%s%s %s", shown++ > 0 ? ", " : "    ", rates[i].show(rates[i].rate).text,
                    rates[i].unit);
    if (roofline)
        fprintf(out, "; %s of the %s bound", tl_show_percent(execution->roofline_fraction).text,
                roofline->bound);
    if (shown > 0)
        fputc('\n', out);
}

static void print_compared(FILE *out, const tl_check_result *check)
{
    const struct {
        int64_t cells;
        const char *with;
    } parts[] = {{check->cells, "with the reference"},
                 {check->second_run_cells, "with a second run in f64"},
                 {check->step_cells, "of steps with their own operands"}};
    int shown = 0;
    for (int i = 0; i < TL_COUNT(parts); i++)
        if (parts[i].cells > 0)
            fprintf(out, "%s%" PRId64 " cell%s %s", shown++ > 0 ? ", " : "      compared ",
                    parts[i].cells, parts[i].cells == 1 ? "" : "s", parts[i].with);
    fputc('\n', out);
}

static void print_verification(FILE *out, const tl_backend_result *backend)
{
    const tl_check_result *check = &backend->verification;
    if (tl_is_verified(check)) {
        fprintf(out, "    verified (%s): error %.2g, tolerance %.2g\n", check->method,
                check->max_error, check->tolerance);
        print_compared(out, check);
    } else if (check->ok == TL_YES) {
        fputs("    no cell could be checked: each is too near overflow, or there are none\n", out);
    } else if (check->ok == TL_NO) {
        fprintf(out, "    WRONG RESULT: %s\n", check->mismatch);
    } else if (backend->execution) {
        fprintf(out, "    not verified%s%s\n", check->reason[0] ? ": " : "", check->reason);
    }
}

static void print_profile(FILE *out, tl_profile profile)
{
    tl_text_table table = {.alignment = "lrlrrrl"};
    tl_table_add(&table, "  step\tline\tkernel\tmedian\tGFLOP/s\tshare\n");
    for (int i = 0; i < profile.count; i++) {
        const tl_profile_step *step = &profile.items[i];
        tl_table_add(&table, "  %s\t", step->name);
        if (step->line > 0)
            tl_table_add(&table, "%" PRId64, step->line);
        tl_table_add(&table, "\t%s\t%s\t%s\t%s\t", step->kernel, tl_show_ms(step->median_ms).text,
                     tl_show_rate(step->gflops).text, tl_show_percent(step->share).text);
        tl_table_bar(&table, step->share);
        tl_table_add(&table, "%s\n", step->detail);
    }
    fputc('\n', out);
    tl_table_print(&table, out);
}

static void print_slowest_rank(FILE *out, const tl_execution *execution)
{
    const tl_context_times *first = execution->contexts.items, *slowest = first, *fastest = first;
    if (execution->contexts.count < 2 || !*first->host)
        return;
    for (const tl_context_times *rank = first; rank < TL_END(execution->contexts); rank++) {
        slowest = rank->times.median_ms > slowest->times.median_ms ? rank : slowest;
        fastest = rank->times.median_ms < fastest->times.median_ms ? rank : fastest;
    }
    fprintf(out, "    slowest of %d ranks: rank %d on ", execution->contexts.count,
            (int)(slowest - first));
    tl_print_plain(out, slowest->host, strlen(slowest->host));
    fprintf(out, ", at %.2f times the fastest one's median\n",
            slowest->times.median_ms / fastest->times.median_ms);
}

static void print_backend(FILE *out, const tl_backend_result *backend)
{
    const tl_execution *execution = tl_execution_or_blank(backend->execution);
    fprintf(out, "\n  %s: %s", backend->name, backend->device);
    tl_print_threads(out, backend->threads);
    fputc('\n', out);
    print_rates(out, execution, backend->roofline);
    print_slowest_rank(out, execution);
    tl_print_rounds(out, 4, backend->fixpoints);
    if (backend->transfers)
        fprintf(out, "    transfers, not in the time: %s to the device, %s back\n",
                tl_show_ms(backend->transfers->upload_ms).text,
                tl_show_ms(backend->transfers->download_ms).text);
    tl_print_counters(out, 4, execution->counters);
    print_verification(out, backend);
    tl_print_load(out, 4, execution->load);
    const tl_summary *times = &execution->times;
    double reach = (times->ci95_ms.high - times->ci95_ms.low) / (2 * times->median_ms);
    if (reach > NOISY)
        fprintf(out, "    noisy: the median is known to about %s; -n auto takes more samples\n",
                tl_show_percent(reach).text);
    if (backend->profile.count > 0)
        print_profile(out, backend->profile);
}

/* What most readers came for: each back end's time, and whether to believe it. */
static void print_lead(FILE *out, const tl_result *result, bool is_function)
{
    tl_text_table table = {.alignment = "lrll"};
    for (int i = 0; i < result->backends.count; i++) {
        const tl_backend_result *backend = &result->backends.items[i];
        const tl_check_result *check = &backend->verification;
        if (backend->execution && isfinite(backend->execution->times.median_ms)) {
            const tl_summary *times = &backend->execution->times;
            tl_table_add(&table, "%s\t%s\t", backend->name, tl_show_ms(times->median_ms).text);
            if (tl_interval_is_known(times->ci95_ms))
                tl_table_add(&table, "(%s to %s)", tl_show_ms(times->ci95_ms.low).text,
                             tl_show_ms(times->ci95_ms.high).text);
            tl_table_add(&table, "\t%s\n",
                         tl_is_verified(check) ? "verified"
                         : is_function         ? ""
                                               : "NOT verified");
        } else if (check->ok == TL_NO) {
            tl_table_add(&table, "%s\t\t\tWRONG RESULT\n", backend->name);
        }
    }
    tl_table_print(&table, out);
}

void tl_print_result(FILE *out, const tl_result *result)
{
    bool is_function = !result->heading.dtype[0];
    tl_print_title(out, &result->heading, is_function ? NULL : &result->plan, result->partial);
    print_lead(out, result, is_function);
    fputs(is_function ? "" : "\n", out);
    tl_print_equations(out, &result->heading, MAX_ECHOED_LINES);
    print_phases(out, result);
    if (result->optimization)
        print_passes(out, result->optimization);
    for (int i = 0; i < result->backends.count; i++)
        print_backend(out, &result->backends.items[i]);
    tl_print_skipped(out, result->skipped);
}
