/* Naming pipelines, the driver, and the passes on very long programs. */
#include <stdlib.h>
#include <string.h>

#include "tests/harness/programs.h"

static tl_pipeline check_parses(const char *text, const char *expected)
{
    tl_diag diag;
    tl_pipeline pipeline;
    REQUIRE_OK(tl_pipeline_parse(text, &pipeline, &diag), &diag);
    char names[1024] = "";
    for (int i = 0; i < pipeline.count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? " " : "",
                 pipeline.passes[i]->name);
    if (strcmp(names, expected) != 0)
        FAIL("'%s' gives '%s', not '%s'", text, names, expected);
    return pipeline;
}

static void check_refused(const char *text, const char *message, const char *advice)
{
    tl_diag diag = {0};
    tl_pipeline pipeline;
    CHECK(tl_pipeline_parse(text, &pipeline, &diag) == TL_ERR_INPUT);
    CHECK_CONTAINS(diag.text, message);
    CHECK_CONTAINS(diag.advice, advice);
}

static void parses_levels_and_lists(void)
{
    CHECK_CONTAINS(check_parses("0", "").level, "none");
    CHECK_CONTAINS(check_parses("basic", "simplify cse dce fuse").level, "basic");
    CHECK(!check_parses(" fuse, cse ,fuse,", "fuse cse fuse").level);
    CHECK(!check_parses("basic,block", "simplify cse dce fuse block").aggressive);
    tl_pipeline pipeline =
        check_parses("aggressive,-cse,-flatten",
                     "simplify dce unroll crop prefix guards phases sparse factor order "
                     "seminaive boolean fuse layout recompute block checkpoint");
    CHECK(pipeline.aggressive && !pipeline.level);
}

static void refuses_bad_lists(void)
{
    check_refused("cse,fsue", "unknown pass or level 'fsue'", "'fuse'");
    check_refused("standard,-ordr", "'ordr'", "'order'");
    check_refused("agressive", "'agressive'", "'aggressive'");
    check_refused("7", "'7'", "0 to 3");
    check_refused("-fuse", "cannot leave out 'fuse'", "standard,-fuse");
    check_refused("basic,-block", "cannot leave out 'block'", "standard,-fuse");
    check_refused(" , ", "empty", "none");
    check_refused("2,2,2,2,2,2", "at most 64", "");
}

static void lists_passes_as_standard_first_uses_them(void)
{
    tl_diag diag;
    tl_pipeline standard;
    REQUIRE_OK(tl_pipeline_parse("standard", &standard, &diag), &diag);
    int count, seen = 0;
    const tl_pass *passes = tl_passes(&count);
    for (int i = 0; i < standard.count; i++) {
        CHECK(standard.passes[i] <= passes + seen);
        seen += standard.passes[i] == passes + seen;
    }
    CHECK(seen == count);
}

typedef struct {
    char log[256];
    atomic_bool cancel;
} watcher;

static tl_status watch(const tl_pass *pass, const tl_graph *graph, bool changed, double seconds,
                       void *context, tl_diag *diag)
{
    (void)diag;
    watcher *w = context;
    CHECK(seconds >= 0);
    snprintf(w->log + strlen(w->log), sizeof w->log - strlen(w->log), "%s:%d:%d ", pass->name,
             changed, graph->nodes.count);
    w->cancel = strcmp(pass->name, "dce") == 0;
    return TL_OK;
}

static void reports_each_pass_and_stops_when_asked(void)
{
    tl_module *module = compile_program("Y[i] = exp(X[i]) + exp(X[i])");
    tl_diag diag;
    tl_pipeline pipeline = check_parses("cse,cse,dce,fuse", "cse cse dce fuse");
    watcher w = {0};
    tl_optimizer_options options = {.cancel = &w.cancel};
    CHECK(tl_optimize(module->graph, &pipeline, &options, watch, &w, &diag) == TL_INTERRUPTED);
    CHECK(strcmp(w.log, "cse:1:2 cse:0:2 dce:0:2 ") == 0);
    tl_module_destroy(module);
}

/* `T1[i] = before T0 after`, and so on. Returns the number of nodes that are left. */
static int optimize_chain(int length, const char *before, const char *after, const char *passes)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out != NULL);
    fputs("index i, j : 4\n", out);
    for (int i = 0; i < length; i++)
        fprintf(out, "T%d[i] = %sT%d%s\n", i + 1, before, i, after);
    fprintf(out, "total = SUM i. T%d[i]\n", length);
    fclose(out);
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, passes, NULL);
    int count = graph->nodes.count;
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    free(text);
    return count;
}

static void copes_with_long_chains(void)
{
    CHECK(optimize_chain(10000, "1 - ", "[i]", "flatten,factor,cse,simplify") == 1);
    CHECK(optimize_chain(3000, "A[i, j] ", "[j]", "simplify,flatten,factor,cse,boolean") == 1);
}

TEST_MAIN(TEST(parses_levels_and_lists), TEST(refuses_bad_lists),
          TEST(lists_passes_as_standard_first_uses_them),
          TEST(reports_each_pass_and_stops_when_asked), TEST(copes_with_long_chains))
