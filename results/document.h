/* What a command prints. */
#pragma once

#include "results/batch.h"
#include "results/comparison.h"
#include "results/explanation.h"
#include "results/gate/verdict.h"
#include "results/precision.h"

typedef struct {
    const char *message, *file;
    int64_t line, column;
    const char *advice;
} tl_error_report;

/* A view of results that live elsewhere. */
typedef struct {
    /* One of these, or none beside an error. */
    tl_result *result;
    tl_batch_result *batch;
    tl_comparison *comparison;
    tl_precision_table *precision;
    const tl_explanation *explanation;
    const tl_stage_text *stage;
    const tl_pass_inventory *passes;
    const tl_device_inventory *devices;
    const tl_suite_inventory *suites;
    const char *report; /* the file that one was written to */

    const tl_gate_verdict *gate;
    const tl_error_report *error;
} tl_document;

typedef TL_LIST(tl_document) tl_documents;

bool tl_document_has_measurements(const tl_document *document);

/* Says that its measurements were cut short. */
void tl_document_mark_partial(const tl_document *document);

/* Appends the benchmark results that it is or holds. */
void tl_document_add_results(tl_arena *arena, const tl_document *document, tl_results *results);
