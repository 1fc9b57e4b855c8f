#include <stdlib.h>
#include <string.h>

#include "ir/cost.h"
#include "tests/harness/programs.h"

tl_module *compile_program(const char *text)
{
    tl_source source = {.name = "test", .text = text, .length = strlen(text)};
    tl_module *module;
    tl_diag diag;
    if (tl_module_compile(&source, &module, &diag) != TL_OK) {
        FAIL("%s\n%s", diag.text, text);
        abandon_test();
    }
    return module;
}

char *read_program(const char *path)
{
    FILE *file = fopen(path, "r");
    REQUIRE(file != NULL);
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    fclose(file);
    REQUIRE(length > 0);
    return text;
}

/* The text with each declared size past `most` brought just under it. The caller frees it. */
static char *with_sizes_under(const char *text, long most)
{
    char *reduced;
    size_t length;
    FILE *out = open_memstream(&reduced, &length);
    REQUIRE(out);
    for (char *end; *text; text++) {
        fputc(*text, out);
        long size = strtol(text + 1, &end, 10);
        if (*text == ':' && size > most) {
            fprintf(out, " %ld", most - size % 3);
            text = end - 1;
        }
    }
    fclose(out);
    return reduced;
}

static double flops_of(const char *text)
{
    tl_diag diag;
    tl_cost cost;
    tl_module *module = compile_program(text);
    REQUIRE_OK(tl_graph_cost(module->graph, &cost, &diag), &diag);
    tl_module_destroy(module);
    return cost.work.flops;
}

char *read_reduced_program(const char *path, long most, double max_flops)
{
    char *whole = read_program(path), *text = NULL;
    for (; !text || (most > 2 && flops_of(text) > max_flops); most = most * 3 / 4) {
        free(text);
        text = with_sizes_under(whole, most);
    }
    free(whole);
    return text;
}
