#include "cli/commands.h"
#include "cli/output.h"

typedef struct {
    cli_request *request;
    tl_dumps dumps;
    tl_explained explained;
} explaining;

static tl_status write_stage(FILE *out, const void *content, tl_diag *diag)
{
    const explaining *e = content;
    const tl_options *options = &e->request->options;
    return tl_explain_emit(&options->settings, &e->dumps, (tl_explain_stage)options->emit, out,
                           diag);
}

static tl_status emit(const explaining *e, tl_diag *diag)
{
    const tl_options *options = &e->request->options;
    if (options->format == TL_FORMAT_TEXT)
        return write_stage(stdout, e, diag);
    tl_stage_text stage = {.stage = tl_option_find("emit", TL_FOR_EXPLAIN)->choices[options->emit]};
    TL_TRY(tl_text_capture(&e->request->arena, write_stage, e, &stage.text, diag));
    return cli_print(e->request, &(tl_document){.stage = &stage}, diag);
}

static tl_status explain(void *context, tl_diag *diag)
{
    explaining *e = context;
    tl_explanation explanation;
    TL_TRY(tl_explain(&e->request->options.settings, &e->dumps, &e->explained, diag));
    TL_TRY(tl_describe_explained(&e->request->arena, &e->explained, &explanation, diag));
    return cli_print(e->request, &(tl_document){.explanation = &explanation}, diag);
}

tl_status cli_explain(cli_request *request, tl_diag *diag)
{
    const tl_options *options = &request->options;
    TL_TRY(cli_check_format(request, TL_FORMAT_TEXT, diag));
    bool emits = tl_options_has(options, "emit");
    bool is_for_tools = emits || options->format == TL_FORMAT_JSON;
    explaining e = {request, .dumps = {options->dump_after.items, options->dump_after.count,
                                       is_for_tools ? stderr : stdout}};
    if (emits)
        return emit(&e, diag);
    tl_status status = tl_arena_guard(&request->arena, explain, &e, diag);
    tl_explained_free(&e.explained);
    return status;
}
