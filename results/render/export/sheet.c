#include "results/render/export/sheet.h"

static tl_sheet_cell text(const char *key, const char *title, const char *value)
{
    return (tl_sheet_cell){key, title, value && *value ? TL_SHEET_TEXT : TL_SHEET_EMPTY,
                           .text = value};
}

static tl_sheet_cell number(const char *key, const char *title, double value)
{
    return (tl_sheet_cell){key, title, isfinite(value) ? TL_SHEET_NUMBER : TL_SHEET_EMPTY,
                           .number = value};
}

static tl_sheet_cell whole(const char *key, const char *title, int64_t value)
{
    return number(key, title, value == TL_UNKNOWN ? NAN : (double)value);
}

static tl_sheet_cell answer(const char *key, const char *title, tl_answer value)
{
    return (tl_sheet_cell){key, title, value ? TL_SHEET_BOOLEAN : TL_SHEET_EMPTY,
                           .is_true = value == TL_YES};
}

static tl_sheet_cell interval(const char *title, tl_interval value)
{
    return (tl_sheet_cell){NULL, title,
                           tl_interval_is_known(value) ? TL_SHEET_INTERVAL : TL_SHEET_EMPTY,
                           .number = value.low, .high = value.high};
}

static tl_sheet_cell in_ms(tl_sheet_cell cell)
{
    cell.is_milliseconds = true;
    return cell;
}

static tl_sheet_row keep(tl_arena *arena, const tl_sheet_cell *cells, int count)
{
    return (tl_sheet_row){tl_arena_copy(arena, cells, (size_t)count, sizeof *cells), count, count};
}

static tl_sheet_row result_row(tl_arena *arena, const tl_result *result,
                               const tl_backend_result *entry)
{
    const tl_execution *execution = tl_execution_or_blank(entry->execution);
    const tl_summary *times = &execution->times;
    const tl_sheet_cell cells[] = {
        text("id", "Benchmark", result->heading.id),
        text("dtype", "Type", result->heading.dtype),
        text("backend", "Back end", entry->name),
        text("device", NULL, entry->device),
        whole("threads", NULL, entry->threads),
        text("strategy", NULL, result->heading.strategy),
        text("level", NULL, result->plan.level),
        text("passes", NULL, tl_texts_join(arena, result->plan.passes, ",")),
        whole("iterations", NULL, times->iterations),
        in_ms(number("median_ms", "Median", times->median_ms)),
        in_ms(interval("95% interval", times->ci95_ms)),
        number("ci95_low_ms", NULL, times->ci95_ms.low),
        number("ci95_high_ms", NULL, times->ci95_ms.high),
        number("mean_ms", NULL, times->mean_ms),
        number("std_dev_ms", NULL, times->std_dev_ms),
        number("min_ms", NULL, times->min_ms),
        number("max_ms", NULL, times->max_ms),
        number("gflops", "GFLOP/s", execution->gflops),
        number("gbytes_per_s", "GB/s", execution->gbytes_per_s),
        number("roofline_fraction", NULL, execution->roofline_fraction),
        in_ms(number("compilation_ms", "Compilation", tl_median_ms(result->compilation))),
        in_ms(number("optimization_ms", "Optimization", tl_optimization_ms(result->optimization))),
        in_ms(number("codegen_ms", "Codegen", tl_median_ms(entry->codegen))),
        answer("verified", "Verified", entry->verification.ok),
        answer("partial", "Partial", result->partial ? TL_YES : TL_UNANSWERED),
        text("label", "Label", result->saved.label),
        text("saved_at", "Saved", result->saved.saved_at),
        text("git_commit", NULL, result->saved.git_commit),
    };
    return keep(arena, cells, TL_COUNT(cells));
}

static tl_sheet_row variant_row(tl_arena *arena, const char *id, const tl_variant_result *variant)
{
    const tl_cost_summary *cost = variant->plan.cost;
    const tl_summary *times = &tl_execution_or_blank(variant->execution)->times;
    const tl_sheet_cell cells[] = {
        text("id", NULL, id),
        text("variant", "Variant", variant->name),
        whole("rank", "Rank", variant->rank),
        text("status", "Status", tl_variant_status_names[variant->status]),
        text("backend", NULL, variant->backend),
        text("device", NULL, variant->device),
        in_ms(number("median_ms", "Median", times->median_ms)),
        number("ratio", "Ratio", variant->speed.ratio),
        interval("Interval", variant->speed.ratio_ci95),
        number("ratio_ci95_low", NULL, variant->speed.ratio_ci95.low),
        number("ratio_ci95_high", NULL, variant->speed.ratio_ci95.high),
        text("verdict", NULL, tl_speed_verdict_names[variant->speed.verdict]),
        text(NULL, "Verdict", tl_speed_word(&variant->speed)),
        in_ms(number("optimization_ms", "Optimization", tl_optimization_ms(variant->optimization))),
        number("flops", NULL, cost ? cost->flops : NAN),
        number("peak_bytes", NULL, cost ? cost->peak_bytes : NAN),
        answer("verified", "Verified", variant->verification.ok),
        answer("conclusive", NULL, variant->speed.conclusive),
    };
    return keep(arena, cells, TL_COUNT(cells));
}

static tl_sheet_row precision_row(tl_arena *arena, const tl_precision_row *row)
{
    const tl_sheet_cell cells[] = {
        text("problem", "Problem", row->problem.name),
        text("dtype", "Type", row->dtype),
        text("backend", "Back end", row->backend),
        text("device", NULL, row->device),
        answer("converted", "Only converted", row->converted ? TL_YES : TL_NO),
        in_ms(number("median_ms", "Median", row->median_ms)),
        number("tflops", "TFLOP/s", row->tflops),
        number("gbytes_per_s", "GB/s", row->gbytes_per_s),
        number("peak_fraction", "Share of peak", row->peak_fraction),
        number("error", "Error", row->error),
    };
    return keep(arena, cells, TL_COUNT(cells));
}

static tl_sheet_row gate_row(tl_arena *arena, const tl_gate_comparison *comparison)
{
    const tl_sheet_cell cells[] = {
        text(NULL, "Against the baseline", comparison->of.id),
        text(NULL, "Back end", comparison->of.backend),
        in_ms(number(NULL, "Baseline", comparison->baseline_ms)),
        number(NULL, "Ratio", comparison->ratio),
        interval("Interval", comparison->ratio_interval),
        text(NULL, "Outcome", tl_gate_outcome_names[comparison->outcome]),
        text(NULL, "Method", tl_gate_method_names[comparison->method]),
    };
    return keep(arena, cells, TL_COUNT(cells));
}

static tl_sheet_row failure_row(tl_arena *arena, const tl_failure *failure)
{
    const tl_sheet_cell cells[] = {text(NULL, "Failed", failure->name),
                                   text(NULL, "Why", failure->message)};
    return keep(arena, cells, TL_COUNT(cells));
}

static tl_sheet sheet_of_variants(tl_arena *arena, const tl_comparison *comparison)
{
    tl_sheet sheet = {.headings = variant_row(arena, "", &(tl_variant_result){0})};
    for (int i = 0; i < comparison->variants.count; i++)
        TL_PUSH(arena, sheet.rows,
                variant_row(arena, comparison->heading.id, &comparison->variants.items[i]));
    return sheet;
}

static tl_sheet sheet_of_types(tl_arena *arena, tl_precision_rows rows)
{
    tl_sheet sheet = {.headings = precision_row(arena, &(tl_precision_row){.dtype = ""})};
    for (int i = 0; i < rows.count; i++)
        TL_PUSH(arena, sheet.rows, precision_row(arena, &rows.items[i]));
    return sheet;
}

tl_sheet tl_sheet_of_measurements(tl_arena *arena, const tl_document *document)
{
    if (document->comparison)
        return sheet_of_variants(arena, document->comparison);
    if (document->precision)
        return sheet_of_types(arena, document->precision->precisions);
    tl_results results = {0};
    tl_document_add_results(arena, document, &results);
    tl_figures figures = tl_figures_all(arena, results);
    tl_sheet sheet = {.headings =
                          result_row(arena, &(tl_result){.program = ""}, &(tl_backend_result){0})};
    for (int i = 0; i < figures.count; i++)
        TL_PUSH(arena, sheet.rows,
                result_row(arena, figures.items[i].result, figures.items[i].entry));
    return sheet;
}

tl_sheet tl_sheet_of_failures(tl_arena *arena, const tl_document *document)
{
    tl_sheet sheet = {.headings = failure_row(arena, &(tl_failure){0})};
    for (int i = 0; document->batch && i < document->batch->failed.count; i++)
        TL_PUSH(arena, sheet.rows, failure_row(arena, &document->batch->failed.items[i]));
    return sheet;
}

tl_sheet tl_sheet_of_gate(tl_arena *arena, const tl_document *document)
{
    tl_sheet sheet = {.headings = gate_row(arena, &(tl_gate_comparison){.tripped = false})};
    for (int i = 0; document->gate && i < document->gate->comparisons.count; i++)
        TL_PUSH(arena, sheet.rows, gate_row(arena, &document->gate->comparisons.items[i]));
    return sheet;
}
