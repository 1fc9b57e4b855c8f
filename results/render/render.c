#include "results/render/render.h"

#include "results/json/json.h"
#include "results/render/export/export.h"
#include "results/render/text/text.h"

typedef struct {
    tl_arena arena;
    FILE *out;
    const tl_document *document;
    tl_format format;
    bool in_full;
} rendering;

static void print_text(tl_arena *arena, FILE *out, const tl_document *document, bool in_full)
{
    if (document->result)
        tl_print_result(out, document->result);
    if (document->batch && document->batch->has_run)
        tl_print_batch(arena, out, document->batch);
    else if (document->batch)
        tl_print_history(arena, out, document->batch->results);
    if (document->comparison)
        tl_print_comparison(arena, out, document->comparison);
    if (document->precision)
        tl_print_precision(out, document->precision);
    if (document->explanation)
        tl_print_explanation(out, document->explanation, in_full);
    if (document->passes)
        tl_print_passes(out, document->passes);
    if (document->devices)
        tl_print_devices(out, document->devices);
    if (document->suites)
        tl_print_suites(out, document->suites);
    if (document->gate)
        tl_print_gate(arena, out, document->gate);
}

static tl_status render(void *context, tl_diag *diag)
{
    static tl_export_fn *const exports[] = {[TL_FORMAT_CSV] = tl_export_csv,
                                            [TL_FORMAT_MARKDOWN] = tl_export_markdown,
                                            [TL_FORMAT_GBENCH] = tl_export_gbench,
                                            [TL_FORMAT_BENCHER] = tl_export_bencher};
    rendering *r = context;
    if (exports[r->format])
        return exports[r->format](&r->arena, r->document, r->out, diag);
    if (r->format == TL_FORMAT_JSON)
        return tl_document_write_json(r->out, r->document, TL_SHORT_DIGITS, diag);
    print_text(&r->arena, r->out, r->document, r->in_full);
    return TL_OK;
}

tl_status tl_render(FILE *out, const tl_document *document, tl_format format, bool in_full,
                    tl_diag *diag)
{
    rendering r = {.out = out, .document = document, .format = format, .in_full = in_full};
    tl_status status = tl_arena_guard(&r.arena, render, &r, diag);
    tl_arena_release(&r.arena);
    return status;
}
