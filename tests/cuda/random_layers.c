#include "tests/cuda/random_layers.h"

#include <inttypes.h>

#include "support/arena.h"
#include "support/random.h"
#include "tests/harness/check.h"

/* `#` is the number of the layer, `@` its operand and `$` its result, over [b, t, d]. */
static const char *const layers[] = {
    "$[b, t, d] = size(d) * SOFTMAX d. @[b, t, d]",
    "$[b, t, d] = size(t) * SOFTMAX t. @[b, t, d] + c#[d]",
    "m#[b, t] = MEAN d. @[b, t, d]\n"
    "$[b, t, d] = (@[b, t, d] - m#[b, t]) / sqrt((MEAN e. (@[b, t, e] - m#[b, t])^2) + 1) * g#[d]",
    "m#[d] = MEAN b, t. @[b, t, d]\n$[b, t, d] = @[b, t, d] - m#[d]\noutput m#",
    "m#[t, b] = LOGSUMEXP d. @[b, t, d]\n$[b, t, d] = @[b, t, d] - m#[t - 1, b] / 4\noutput m#",
    "$[b, t, d] = @[b, t, d + 4] + @[b, t - 1, d] + @[b, t, d] (MAX e. @[b, t, e]) / 4",
    "$[b, t, d] = gelu(@[b, t, e] W#[e, d] / size(e) + c#[d])",
    "$[b, t, d] = @[b, t, d] + @[b, t, e] W#[d, e] / size(e) + c#[d]",
    "H#[b, t, e] = gelu(@[b, t, d] U#[d, e] / size(d))\n$[b, t, d] = H#[b, t, e] W#[e, d] / 4",
    "P#[b, t, s] = SOFTMAX s. (SUM e. @[b, t, e] @[b, s, e]) / size(e)\n"
    "$[b, t, d] = P#[b, t, s] @[b, s, d]",
    "P#[t, s, b] = SOFTMAX s. IF s <= t THEN (SUM e. K#[e, s] @[b, t, e]) / size(e) ELSE -inf\n"
    "$[b, t, d] = @[b, t, d] + V#[d, s, b] P#[t, s, b]",
    "input keep#[b, s] ~ bernoulli(0.1)\n"
    "P#[b, t, s] = SOFTMAX s. IF keep#[b, s] THEN SUM e. @[b, t, e] K#[s, e] / 8 ELSE -1e30\n"
    "$[b, t, d] = P#[b, t, s] tanh(@[b, s, d])",
    "S#[b, t, s] = @[b, t, e] K#[b, s, e] / size(e) + (IF abs(t - s) < 9 THEN 0 ELSE -inf)\n"
    "m#[b, t] = MAX s. S#[b, t, s]\nE#[b, t, s] = exp(S#[b, t, s] - m#[b, t])\n"
    "z#[b, t] = SUM s. E#[b, t, s]\n$[b, t, d] = E#[b, t, s] @[b, s, d] / z#[b, t]\noutput z#",
};

#define PICK(random, items) ((items)[tl_random_below(random, TL_COUNT(items))])

char *random_layers(uint64_t seed)
{
    static const char *const types[] = {"f32", "f32", "f32", "f64", "bf16", "f16", "tf32", "fp8"};
    static const int batches[] = {1, 2, 3}, lengths[] = {5, 32, 33, 70},
                     widths[] = {4, 7, 16, 20, 36};
    tl_random random = {seed};
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out);
    fprintf(out, "# seed %" PRIu64 "\ndtype %s\n", seed, PICK(&random, types));
    fprintf(out, "index b : %d\n", PICK(&random, batches));
    fprintf(out, "index t, s : %d\n", PICK(&random, lengths));
    fprintf(out, "index d, e : %d\nX0[b, t, d] = X[b, t, d]\n", PICK(&random, widths));
    int count = 1 + (int)tl_random_below(&random, 3);
    for (int number = 1; number <= count; number++) {
        for (const char *c = PICK(&random, layers); *c; c++)
            if (*c == '#')
                fprintf(out, "%d", number);
            else if (*c == '@' || *c == '$')
                fprintf(out, "X%d", number - (*c == '@'));
            else
                fputc(*c, out);
        fputc('\n', out);
    }
    fprintf(out, "output X%d\n", count);
    fclose(out);
    return text;
}
