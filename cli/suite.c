#include "bench/table.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/results.h"

static tl_status describe_suites(tl_arena *arena, json_t *list, tl_diag *diag)
{
    tl_suite_names names = tl_suite_list(arena);
    for (int i = 0; i < names.count; i++) {
        tl_suite suite;
        tl_batch batch = {.arena = arena};
        TL_TRY(tl_suite_load(names.items[i], &(tl_settings){0}, NULL, &suite, &batch, diag));
        if (json_array_append_new(list,
                                  json_pack("{ss ss si}", "name", suite.name, "description",
                                            suite.description, "benchmarks", batch.jobs.count)))
            return tl_fail_memory(diag);
    }
    return TL_OK;
}

static void print_suites(const json_t *list)
{
    tl_table table = {.alignment = "lr"};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *suite = json_array_get(list, i);
        tl_table_add(&table, "%s\t%.0f benchmarks\t%s\n", tl_json_get_text(suite, "name"),
                     tl_json_get_number(suite, "benchmarks"),
                     tl_json_get_text(suite, "description"));
    }
    tl_table_print(&table, stdout);
}

static tl_status list_suites(cli_options *options, tl_diag *diag)
{
    if (options->format != CLI_FORMAT_TEXT && options->format != CLI_FORMAT_JSON)
        return tl_fail(diag, TL_ERR_INPUT, "that --format is for results: name a suite to run");
    json_t *document = json_pack("{si s[]}", "schema", 1, "suites");
    json_t *list = json_object_get(document, "suites");
    tl_status status = describe_suites(&options->arena, list, diag);
    if (status == TL_OK && options->format == CLI_FORMAT_JSON)
        cli_print_json(stdout, document);
    else if (status == TL_OK)
        print_suites(list);
    json_decref(document);
    return status;
}

tl_status cli_suite(cli_options *options, tl_diag *diag)
{
    const tl_source *source = &options->settings.source;
    if (options->arguments.count == 0)
        return list_suites(options, diag);
    if (options->arguments.count > 1) {
        tl_diag_set(diag, (tl_span){0}, "suite takes one name or file, and '%s' is a second",
                    options->arguments.items[1]);
        tl_advise(diag, "a suite's \"include\" runs several");
        return TL_ERR_INPUT;
    }
    if (source->size_count || source->file_count || source->shapes || options->sweeps.count) {
        tl_diag_set(diag, (tl_span){0},
                    "--domains, --sweep, --shapes and --input are for one program");
        tl_advise(
            diag,
            "in a suite's file, give a benchmark \"sizes\", \"sweep\", \"shapes\" or \"inputs\"");
        return TL_ERR_INPUT;
    }
    tl_suite suite;
    tl_batch batch = {.arena = &options->arena};
    TL_TRY(tl_suite_load(options->arguments.items[0], &options->settings, options->benchmark,
                         &suite, &batch, diag));
    if (options->duration > 0)
        suite.duration = options->duration;
    return cli_measure(options, &batch, &suite, diag);
}
