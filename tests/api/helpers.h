/* Shared by the tests of the public API. */
#pragma once

#include <stdlib.h>

#include "tests/harness/check.h"
#include "tlbench/tlbench.h"

#define MATVEC "index i, j : 2\ny[i] = A[i, j] x[j]"

/* For a call that was given `&error`. */
#define MUST(call) ((call) == TL_OK ? CHECK(true) : (FAIL("%s", error.message), abandon_test()))

/* Names and values in turn. */
#define CONFIG(...) make_config((const char *[]){__VA_ARGS__, NULL})

static inline tl_config *make_config(const char *const *words)
{
    tl_error error;
    tl_config *config;
    MUST(tl_config_create(&config, &error));
    for (; *words; words += 2)
        MUST(tl_config_set(config, words[0], words[1], &error));
    return config;
}

/* Destroys the config. */
static inline tl_compiled *compile_with(const char *text, tl_config *config)
{
    tl_error error;
    tl_compiled *program;
    MUST(tl_compile(text, config, &program, &error));
    tl_config_destroy(config);
    return program;
}

/* The caller frees the text. */
static inline char *render(const tl_bench *bench, tl_render_style style)
{
    tl_error error;
    enum { ROOM = 1 << 16 };
    char *text = calloc(ROOM, 1);
    FILE *out = text ? fmemopen(text, ROOM - 1, "w") : NULL;
    REQUIRE(out != NULL);
    MUST(tl_bench_render(bench, style, out, &error));
    fclose(out);
    return text;
}
