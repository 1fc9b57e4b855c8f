#include "tests/fuzz/exercise.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "ir/cost.h"
#include "ir/validate.h"
#include "optimizer/optimizer.h"

enum { MAX_CELLS = 5000 };

void insist(tl_status status, const tl_diag *diag, const char *what)
{
    if (status == TL_OK)
        return;
    fprintf(stderr, "%s: %s\n", what, diag->text);
    abort();
}

void check_refusal(const tl_diag *diag)
{
    insist(*diag->text ? TL_OK : TL_ERR_INPUT, diag, "a refusal with no message");
    for (const char *at = diag->text; *at;) {
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &(int32_t){0});
        insist(length > 0 ? TL_OK : TL_ERR_INPUT, diag, "a message that is not UTF-8");
        at += length;
    }
}

static void load_inputs(const tl_module *module)
{
    double cells = 0;
    for (int i = 0; i < module->graph->inputs.count; i++)
        cells += tl_node_cells(module->graph->inputs.items[i]);
    tl_tensors inputs = {0};
    tl_diag diag;
    if (cells <= MAX_CELLS && tl_module_load_inputs(module, &inputs, &diag) != TL_OK)
        check_refusal(&diag);
    tl_tensors_free(&inputs);
}

static void compile_printed_form(const tl_module *module)
{
    char *text;
    tl_source source = {0};
    tl_diag diag;
    FILE *out = open_memstream(&text, &source.length);
    if (!out)
        abort();
    insist(tl_module_print(module, out, &diag), &diag, "printing");
    fclose(out);
    source.text = text;
    tl_module *again;
    tl_status status = tl_module_compile(&source, &again, &diag);
    if (status != TL_OK && !strstr(diag.text, "the limit")) /* written-out sums add levels */
        insist(status, &diag, text);
    tl_module_destroy(again);
    free(text);
}

static void optimize(tl_graph *graph, const char *passes)
{
    tl_diag diag;
    tl_pipeline pipeline;
    tl_cost cost;
    insist(tl_pipeline_parse(passes, &pipeline, &diag), &diag, passes);
    insist(tl_optimize(graph, &pipeline, &(tl_optimizer_options){.threads = 1}, NULL, NULL, &diag),
           &diag, passes);
    insist(tl_graph_cost(graph, &cost, &diag), &diag, "costing");
}

void exercise(const tl_source *source, const char *pipeline)
{
    tl_module *module;
    tl_diag diag;
    if (tl_module_compile(source, &module, &diag) != TL_OK) {
        check_refusal(&diag);
        insist(diag.span.begin <= diag.span.end && diag.span.end <= source->length ? TL_OK
                                                                                   : TL_ERR_INPUT,
               &diag, "a place outside the text");
        tl_source_locate(source, diag.span.begin);
        return;
    }
    insist(tl_graph_validate(module->graph, &diag), &diag, "lowering");
    load_inputs(module);
    if (source->file_count == 0)
        compile_printed_form(module);
    if (pipeline)
        optimize(module->graph, pipeline);
    tl_module_destroy(module);
}

void write_input(const char *path, const uint8_t *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        abort();
    fwrite(data, 1, size, file);
    fclose(file);
}

void exercise_file(const char *program, const char *path, tl_table_format format)
{
    exercise(&(tl_source){.text = program,
                          .length = strlen(program),
                          .files = &(tl_input_file){"t", path},
                          .file_count = 1,
                          .tables = format},
             NULL);
}
