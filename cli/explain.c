#include "bench/explain.h"

#include "bench/json.h"
#include "bench/text.h"
#include "cli/flags.h"
#include "cli/output.h"

static void print_briefly(FILE *out, const json_t *explanation)
{
    tl_print_explanation(out, explanation, false);
}

static void print_in_full(FILE *out, const json_t *explanation)
{
    tl_print_explanation(out, explanation, true);
}

static tl_status emit(cli_options *options, const tl_dumps *dumps, tl_diag *diag)
{
    static const char *const stages[] = {"tl", "graph", "dot", "plan", "llvm", "asm", "ptx", NULL};
    int stage;
    TL_TRY(
        cli_choose(&(cli_argument){options, "--emit", options->emit, NULL}, stages, &stage, diag));
    if (options->format == CLI_FORMAT_TEXT)
        return tl_explain_emit(&options->settings, dumps, (tl_explain_stage)stage, stdout, diag);
    tl_json_writer writer;
    if (!tl_json_writer_open(&writer))
        return tl_fail_memory(diag);
    tl_status status =
        tl_explain_emit(&options->settings, dumps, (tl_explain_stage)stage, writer.out, diag);
    json_t *document = json_pack("{si ss so}", "schema", 1, "stage", stages[stage], "text",
                                 tl_json_writer_close(&writer));
    if (status == TL_OK)
        return cli_print_document(options, document, NULL, TL_OK, diag);
    json_decref(document);
    return status;
}

tl_status cli_explain(cli_options *options, tl_diag *diag)
{
    TL_TRY(cli_check_format(options, CLI_FORMAT_TEXT, diag));
    bool is_for_tools = options->emit || options->format == CLI_FORMAT_JSON;
    tl_dumps dumps = {options->dump_after.items, options->dump_after.count,
                      is_for_tools ? stderr : stdout};
    if (options->emit)
        return emit(options, &dumps, diag);
    json_t *explanation;
    TL_TRY(tl_explain(&options->settings, &dumps, &explanation, diag));
    bool is_verbose = options->settings.monitor->verbosity == TL_VERBOSE;
    return cli_print_document(options, explanation, is_verbose ? print_in_full : print_briefly,
                              TL_OK, diag);
}
