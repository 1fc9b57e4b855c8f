#include <math.h>

#include "bench/text.h"
#include "bench/text/parts.h"

/* A median whose interval reaches further than this is called noisy. */
#define NOISY 0.05

static double interval_end(const json_t *stats, size_t end)
{
    const json_t *value = json_array_get(json_object_get(stats, "ci95_ms"), end);
    return value ? json_number_value(value) : NAN;
}

static void add_phase(tl_table *table, const char *phase, const char *where, const json_t *stats)
{
    if (!json_is_object(stats))
        return;
    tl_table_add(table, "%s\t%s\t%s\t", phase, where,
                 tl_show_ms(tl_json_get_number(stats, "median_ms")).text);
    if (isfinite(interval_end(stats, 0)))
        tl_table_add(table, "%s to %s", tl_show_ms(interval_end(stats, 0)).text,
                     tl_show_ms(interval_end(stats, 1)).text);
    tl_table_add(table, "\t%s\t%s\t%.0f", tl_show_ms(tl_json_get_number(stats, "min_ms")).text,
                 tl_show_ms(tl_json_get_number(stats, "max_ms")).text,
                 tl_json_get_number(stats, "iterations"));
    if (tl_json_get_number(stats, "batch") > 1)
        tl_table_add(table, " x %.0f", tl_json_get_number(stats, "batch"));
    tl_table_add(table, "\t%.0f\n", tl_json_get_number(stats, "outliers"));
}

static void print_phases(FILE *out, const json_t *result)
{
    tl_table table = {.alignment = "llrrrrrr"};
    tl_table_add(&table, "phase\t\tmedian\t95%% interval\tmin\tmax\tsamples\toutliers\n");
    add_phase(&table, "compilation", "", json_object_get(result, "compilation"));
    add_phase(&table, "optimization", "", json_object_get(result, "optimization"));
    size_t i, j;
    const json_t *backend, *context;
    json_array_foreach (json_object_get(result, "backends"), i, backend) {
        const char *name = tl_json_get_text(backend, "name");
        const json_t *execution = json_object_get(backend, "execution");
        add_phase(&table, "codegen", name, json_object_get(backend, "codegen"));
        add_phase(&table, "execution", name, execution);
        json_array_foreach (json_object_get(execution, "contexts"), j, context) {
            char label[32];
            snprintf(label, sizeof label, "  context %zu", j);
            add_phase(&table, label, tl_json_get_text(context, "name"), context);
        }
    }
    fputc('\n', out);
    tl_table_print(&table, out);
}

static void print_passes(FILE *out, const json_t *passes)
{
    tl_table table = {.alignment = "lrrr"};
    size_t i, changed = 0;
    const json_t *pass;
    json_array_foreach (passes, i, pass) {
        if (!json_is_true(json_object_get(pass, "changed")))
            continue;
        if (changed++ == 0)
            tl_table_add(&table, "pass\tmedian\tnodes\toperations\n");
        tl_table_add(&table, "%s\t%s\t%.0f -> %.0f\t%s -> %s\n", tl_json_get_text(pass, "name"),
                     tl_show_ms(tl_json_get_number(pass, "median_ms")).text,
                     tl_json_get_number(pass, "nodes_before"),
                     tl_json_get_number(pass, "nodes_after"),
                     tl_show_count(tl_json_get_number(pass, "flops_before")).text,
                     tl_show_count(tl_json_get_number(pass, "flops_after")).text);
    }
    if (json_array_size(passes) > 0)
        fputs(changed > 0 ? "\n" : "\n  No pass changed anything.\n", out);
    tl_table_print(&table, out);
}

static void print_rates(FILE *out, const json_t *backend)
{
    static const char *const rates[][2] = {{"gflops", "GFLOP/s"}, {"gbytes_per_s", "GB/s"}};
    const json_t *execution = json_object_get(backend, "execution");
    const char *separator = "    ";
    for (size_t i = 0; i < 2; i++)
        if (tl_json_get_number(execution, rates[i][0]) > 0) {
            fprintf(out, "%s%s %s", separator,
                    tl_show_rate(tl_json_get_number(execution, rates[i][0])).text, rates[i][1]);
            separator = ", ";
        }
    if (tl_json_get_number(execution, "elements_per_s") > 0) {
        fprintf(out, "%s%s elements/s", separator,
                tl_show_count(tl_json_get_number(execution, "elements_per_s")).text);
        separator = ", ";
    }
    const char *bound = tl_json_get_text(json_object_get(backend, "roofline"), "bound");
    if (bound[0])
        fprintf(out, "; %s of the %s bound",
                tl_show_percent(tl_json_get_number(execution, "roofline_fraction")).text, bound);
    if (separator[0] == ',')
        fputc('\n', out);
}

static void print_verification(FILE *out, const json_t *backend)
{
    const json_t *verification = json_object_get(backend, "verification");
    const json_t *ok = json_object_get(verification, "ok");
    if (json_is_true(ok) && tl_json_get_number(verification, "cells") == 0)
        fputs("    no cell could be checked: each is too near overflow, or there are none\n", out);
    else if (json_is_true(ok))
        fprintf(out, "    verified (%s): error %.2g, tolerance %.2g\n",
                tl_json_get_text(verification, "method"),
                tl_json_get_number(verification, "max_error"),
                tl_json_get_number(verification, "tolerance"));
    else if (json_is_false(ok))
        fprintf(out, "    WRONG RESULT: %s\n", tl_json_get_text(verification, "mismatch"));
    else if (*tl_json_get_text(verification, "reason"))
        fprintf(out, "    not verified: %s\n", tl_json_get_text(verification, "reason"));
    else if (json_is_object(json_object_get(backend, "execution")))
        fputs("    not verified\n", out);
}

static void print_profile(FILE *out, const json_t *profile)
{
    tl_table table = {.alignment = "llrrrl"};
    size_t i;
    const json_t *step;
    tl_table_add(&table, "  step\tkernel\tmedian\tGFLOP/s\tshare\n");
    json_array_foreach (profile, i, step) {
        double share = tl_json_get_number(step, "share");
        tl_table_add(&table, "  %s\t%s\t%s\t%s\t%s\t", tl_json_get_text(step, "name"),
                     tl_json_get_text(step, "kernel"),
                     tl_show_ms(tl_json_get_number(step, "median_ms")).text,
                     tl_show_rate(tl_json_get_number(step, "gflops")).text,
                     tl_show_percent(share).text);
        tl_table_bar(&table, share);
        tl_table_add(&table, "%s\n", tl_json_get_text(step, "detail"));
    }
    fputc('\n', out);
    tl_table_print(&table, out);
}

static void print_backend(FILE *out, const json_t *backend)
{
    const json_t *execution = json_object_get(backend, "execution");
    const json_t *transfers = json_object_get(backend, "transfers");
    double threads = tl_json_get_number(backend, "threads");
    fprintf(out, "\n  %s: %s", tl_json_get_text(backend, "name"),
            tl_json_get_text(backend, "device"));
    if (threads > 0)
        fprintf(out, ", %.0f thread%s", threads, threads == 1 ? "" : "s");
    fputc('\n', out);
    print_rates(out, backend);
    if (json_is_object(transfers))
        fprintf(out, "    transfers, not in the time: %s to the device, %s back\n",
                tl_show_ms(tl_json_get_number(transfers, "upload_ms")).text,
                tl_show_ms(tl_json_get_number(transfers, "download_ms")).text);
    print_verification(out, backend);
    double median = tl_json_get_number(execution, "median_ms");
    double doubt = (interval_end(execution, 1) - interval_end(execution, 0)) / (2 * median);
    if (doubt > NOISY)
        fprintf(out, "    noisy: the median is known to about %s; -n auto takes more samples\n",
                tl_show_percent(doubt).text);
    if (json_is_array(json_object_get(backend, "profile")))
        print_profile(out, json_object_get(backend, "profile"));
}

void tl_print_result(FILE *out, const json_t *result)
{
    tl_print_heading(out, result);
    print_phases(out, result);
    print_passes(out, json_object_get(json_object_get(result, "optimization"), "passes"));
    size_t i;
    const json_t *backend;
    json_array_foreach (json_object_get(result, "backends"), i, backend)
        print_backend(out, backend);
    tl_print_skipped(out, result);
}
