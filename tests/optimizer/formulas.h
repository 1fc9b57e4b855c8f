/* What passes make of a small program, compared as text. */
#pragma once

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ir/print.h"
#include "tests/harness/programs.h"

/* The nodes' formulas, joined by "; ", with a bare % for each made-up name. The caller frees it. */
static inline char *formulas_after(const char *passes, const char *program)
{
    tl_module *module = compile_program(program);
    tl_graph *graph = optimize_copy(module->graph, passes, NULL);
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out != NULL);
    for (int i = 0; i < graph->nodes.count; i++) {
        fputs(i ? "; " : "", out);
        tl_print_formula(out, graph->nodes.items[i]);
    }
    fclose(out);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    size_t kept = 0;
    for (size_t i = 0; i < length; i++)
        if (kept == 0 || text[kept - 1] != '%' || !isdigit((unsigned char)text[i]))
            text[kept++] = text[i];
    text[kept] = '\0';
    return text;
}

typedef struct {
    char text[1024];
} program;

/* Other indices are the case's own to size. */
static inline program sized(const char *equations)
{
    program whole;
    snprintf(whole.text, sizeof whole.text, "index i, j, k, l, m : 20\n%s", equations);
    return whole;
}

static inline void becomes(const char *passes, const char *equations, const char *expected)
{
    program whole = sized(equations);
    char *formulas = formulas_after(passes, whole.text);
    if (strcmp(formulas, expected) != 0)
        FAIL("%s of %s\n     gives %s\n       not %s", passes, equations, formulas, expected);
    free(formulas);
    check_agrees(whole.text, (run_settings){.pipeline = passes});
}

/* The last of the passes changes nothing. */
static inline void stays(const char *passes, const char *equations)
{
    char earlier[128];
    snprintf(earlier, sizeof earlier, "none,%s", passes);
    *strrchr(earlier, ',') = '\0';
    char *before = formulas_after(earlier, sized(equations).text);
    becomes(passes, equations, before);
    free(before);
}
