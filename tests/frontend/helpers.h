/* What the front end's tests share. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "backends/backend.h"
#include "ir/validate.h"
#include "tests/harness/programs.h"

typedef struct {
    tl_module *module;
    tl_tensors inputs, outputs;
} outcome;

static inline tl_source source_of(const char *text)
{
    return (tl_source){.text = text, .length = strlen(text), .dtype = "f64"};
}

static inline tl_status compile_and_load(const tl_source *source, outcome *result, tl_diag *diag)
{
    *result = (outcome){0};
    TL_TRY(tl_module_compile(source, &result->module, diag));
    TL_TRY(tl_graph_validate(result->module->graph, diag));
    return tl_module_load_inputs(result->module, &result->inputs, diag);
}

static inline outcome load(tl_source source)
{
    outcome result;
    tl_diag diag = {0};
    if (compile_and_load(&source, &result, &diag) != TL_OK) {
        FAIL("%.300s\nwas refused: %s", source.text, diag.text);
        abandon_test();
    }
    return result;
}

static inline outcome evaluate(tl_source source)
{
    outcome result = load(source);
    result.outputs = run_graph(&tl_backend_reference, NULL, result.module->graph, &result.inputs);
    return result;
}

static inline void release(outcome *result)
{
    tl_tensors_free(&result->inputs);
    tl_tensors_free(&result->outputs);
    tl_module_destroy(result->module);
}

/* Checks that the message or its advice has these words, and returns the line it points at. */
static inline int check_refused(tl_source source, const char *words)
{
    outcome result;
    tl_diag diag = {0};
    tl_status status = compile_and_load(&source, &result, &diag);
    release(&result);
    CHECK(status == TL_ERR_INPUT);
    if (status == TL_OK || !(strstr(diag.text, words) || strstr(diag.advice, words)))
        FAIL("%.300s\nshould say \"%s\", not \"%s; %s\"", source.text, words, diag.text,
             diag.advice);
    return diag.span.end ? tl_source_locate(&source, diag.span.begin).line : 0;
}

static inline bool has_note(const tl_module *module, const char *words)
{
    for (int i = 0; i < module->note_count; i++)
        if (strstr(module->notes[i].text, words))
            return true;
    return false;
}

static inline void check_note(const tl_module *module, const char *words)
{
    CHECK(has_note(module, words));
    if (!has_note(module, words))
        FAIL("no note says \"%s\"", words);
}

/* The caller frees the text. */
static inline char *printed(const tl_module *module, bool is_whole)
{
    char *text;
    size_t length;
    tl_diag diag;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out);
    REQUIRE_OK((is_whole ? tl_module_print : tl_module_print_equations)(module, out, &diag), &diag);
    fclose(out);
    return text;
}

/* The printed program must give the very same results, with nothing left to a default. */
static inline void check_round_trip(const outcome *first, tl_table_format tables)
{
    char *text = printed(first->module, true);
    outcome again = evaluate((tl_source){.text = text, .length = strlen(text), .tables = tables});
    bool is_same =
        again.outputs.count == first->outputs.count && !has_note(again.module, "is used for");
    for (int i = 0; is_same && i < again.outputs.count; i++) {
        const tl_tensor *a = &first->outputs.items[i], *b = &again.outputs.items[i];
        is_same = a->cells == b->cells && a->type == b->type &&
                  memcmp(a->data, b->data, tl_tensor_bytes(a)) == 0;
    }
    CHECK(is_same);
    if (!is_same)
        FAIL("this printed program gives other results:\n%s", text);
    release(&again);
    free(text);
}

/* `values` lists the cells of all the tensors in turn, as in "1 2.5 -3". */
static inline void check_cells(const tl_tensors *tensors, const char *values, const char *about)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out);
    for (int i = 0; i < tensors->count; i++)
        for (int64_t cell = 0; cell < tensors->items[i].cells; cell++)
            fprintf(out, "%s%g", ftell(out) ? " " : "",
                    tl_tensor_get(&tensors->items[i], cell) + 0);
    fclose(out);
    CHECK(strcmp(text, values) == 0);
    if (strcmp(text, values) != 0)
        FAIL("%.300s\ngives \"%s\", not \"%s\"", about, text, values);
    free(text);
}
