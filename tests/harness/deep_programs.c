/* Chains of layers on a matrix X[p, d]. Each keeps its values near 1 as it is written, by scales,
 * divisors and offsets that are far from 1. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/arena.h"
#include "support/random.h"
#include "tests/harness/check.h"
#include "tests/harness/random_programs.h"

/* `#` is the number of the layer, `<` its operand and `>` its result. */
static const char *const layers[] = {
    "input W#[d, e] ~ uniform(0, 2)\n>[p, d] = MEAN e. W#[d, e] <[p, e]",
    "input W#[p, q] ~ uniform(0, 2)\n>[p, d] = MEAN q. W#[p, q] <[q, d]",
    ">[p, d] = <[p, d] + tanh(<[p, e] W#[e, d] / sqrt(size(e)))",
    "input W#[e, d] ~ uniform(0, 2e18)\n>[p, d] = SUM e. (<[p, e] / 1e18) W#[e, d] / size(e)",
    "B#[p, d] = 1e36 tanh(<[p, d])\n>[p, d] = <[p, d] / 2 + SUM e. 1e-36 B#[p, e] (1 / size(e))",
    "E#[p, d] = exp(tanh(<[p, d]) + 70)\nP#[p, d] = E#[p, d] / (SUM e. E#[p, e])\n"
    "F#[p, d] = exp(Z#[p, d] + 60)\nQ#[p, d] = F#[p, d] / (SUM e. F#[p, e])\n"
    ">[p, d] = <[p, d] + size(d) * SUM e. P#[p, e] Q#[p, e]",
    "E#[p, d] = exp(tanh(<[p, d]) - 60)\nr#[p] = 1 / (SUM e. E#[p, e])\nP#[p, d] = E#[p, d] r#[p]\n"
    ">[p, d] = <[p, d] / 2 + SUM e. P#[p, e] P#[p, e] W#[e, d] size(e)",
    "input t#[p] ~ uniform(100000, 100001)\n>[p, d] = <[p, d] + MEAN q. (t#[p] - t#[q]) <[q, d]",
    "m#[p] = MEAN d. <[p, d]\nC#[p, d] = <[p, d] + b#[d] - m#[p]\n>[p, d] = C#[p, d] / sqrt((MEAN "
    "e. C#[p, e]^2) + 1e-5)",
    "A#[p, q] = SOFTMAX q. IF q <= p THEN (SUM d. <[p, d] K#[q, d]) / size(d) ELSE -inf\n>[p, d] = "
    "<[p, d] / 2 + A#[p, q] <[q, d]",
    "H#[p, h] = gelu(<[p, d] U#[d, h] / sqrt(size(d)))\n>[p, d] = <[p, d] + H#[p, h] V#[h, d] / "
    "size(h)",
    "S#[p, d] = sigmoid(<[p, d])\n>[p, d] = 2.9 S#[p, d] (1 - S#[p, d]) + <[p, d] / 2",
    "input G#[p, q] ~ uniform(0, 1000)\nD#[q] = SUM p. G#[p, q]\n>[p, d] = 0.15 + SUM q. 0.85 "
    "(G#[p, q] / D#[q]) <[q, d]",
    "T#[e, d] = U#[e, h] V#[h, d] / size(h)\n>[p, d] = <[p, d] + (T#[e, d] + W#[e, d]) <[p, e] / "
    "size(e)",
    "input o#[d] ~ uniform(5000, 5001)\n>[p, d] = <[p, d] / 2 + 0.1 LOGSUMEXP e. (o#[e] - o#[d]) + "
    "<[p, e]",
    ">[p, d] = (<[p - 1, d] + <[p, d] + <[p + 1, d]) / 3 + 0.1 MAX e. min(<[p, e], W#[e, d])",
};

static void put_layer(FILE *out, const char *form, int number)
{
    for (const char *c = form; *c; c++)
        if (*c == '#')
            fprintf(out, "%d", number);
        else if ((*c == '<' || *c == '>') && c[1] == '[')
            fprintf(out, "X%d", number + (*c == '>'));
        else
            fputc(*c, out);
    fputc('\n', out);
}

char *deep_program(uint64_t seed)
{
    static const int extents[] = {3, 8, 13, 16, 31, 40, 67};
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out != NULL);
    tl_random random = {seed};
    fprintf(out, "# deep seed %" PRIu64 "\ndtype %s\n", seed, seed % 5 == 4 ? "f64" : "f32");
    const char *const indices[] = {"p, q", "d, e", "h"};
    for (int i = 0; i < TL_COUNT(indices); i++)
        fprintf(out, "index %s : %d\n", indices[i],
                extents[tl_random_below(&random, TL_COUNT(extents))]);
    int64_t depth = 4 + tl_random_below(&random, 20), kind = 0;
    for (int number = 0; number < depth; number++) {
        if (number == 0 || tl_random_below(&random, 3) > 0) /* else a run of one kind */
            kind = tl_random_below(&random, TL_COUNT(layers));
        put_layer(out, layers[kind], number);
    }
    fclose(out);
    return text;
}
