/* Which recurrences are written out, and that any may be. */
#include <stdlib.h>

#include "ir/recurrence.h"
#include "ir/unroll.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

#define ATTENTION                                                                                  \
    "P[l, t, s] = SOFTMAX s. IF s <= t THEN In[l, t, d] In[l, s, d] / 9 ELSE -inf\n"               \
    "Out[l, t, d] = P[l, t, s] In[l, s, c] W[l, c, d]\n"
#define EXPERTS                                                                                    \
    "index e : 4; input W[l, e, c, d]; Route[l, t] = ARGMAX e. In[l, t, c] G[l, e, c]\n"           \
    "Out[l, t, d] = tanh(In[l, t, c] W[l, Route[l, t], c, d] / 9)\n"

static char *stack_of(const char *layer, int layers, int positions, int width, const char *outputs)
{
    char *text;
    REQUIRE(asprintf(&text,
                     "index l : %d; index t, s : %d; index c, d : %d\n"
                     "In[0, t, d] = X[t, d]; In[l + 1, t, d] = Out[l, t, d]\n"
                     "%sY[t, d] = Out[size(l) - 1, t, d]; output %s",
                     layers, positions, width, layer, outputs) > 0);
    return text;
}

static bool stays_a_loop(char *text)
{
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "unroll", NULL);
    bool has_loop = graph->carries.count > 0;
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    free(text);
    return has_loop;
}

static void only_heavy_steps_that_gain_are_written_out(void)
{
    CHECK(!stays_a_loop(stack_of(ATTENTION, 6, 2048, 64, "Y")));
    CHECK(!stays_a_loop(stack_of(EXPERTS, 6, 2048, 256, "Y")));
    CHECK(stays_a_loop(stack_of(ATTENTION, 6, 64, 8, "Y")));
    CHECK(stays_a_loop(stack_of(ATTENTION, 100, 2048, 64, "Y")));
    CHECK(stays_a_loop(stack_of(ATTENTION, 6, 2048, 64, "Y, P")));
    CHECK(stays_a_loop(stack_of("Out[l, t, d] = relu(In[l, t, c] W[c, d])\n", 6, 2048, 512, "Y")));
}

/* With widths of whole cache lines, the layers' weights are told apart by their pointers alone. */
static void written_out_layers_agree(void)
{
    run_settings way = {
        .pipeline = "standard", .backend = &tl_backend_cpu, .optimizer.machine = tl_nominal_core};
    way.optimizer.machine.cache_bytes = 1 << 10;
    way.optimizer.machine.operations_per_second = 1e6;
    for (int i = 0; i < 4; i++) {
        char *text = stack_of(i % 2 ? EXPERTS : ATTENTION, 3, 75, i < 2 ? 8 : 7, "Y, Out");
        check_agrees(text, way);
        free(text);
    }
}

static bool is_short(const tl_graph *graph, const tl_recurrence *recurrence, const void *context)
{
    (void)graph, (void)context;
    return recurrence->steps <= 20;
}

static tl_status unroll_all(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)options, (void)diag;
    *changed |= tl_isolate_carries(graph);
    *changed |= tl_unroll_recurrences(graph, is_short, NULL);
    return TL_OK;
}

static void random_recurrences_agree(void)
{
    static const char *const pipelines[] = {"none", "basic", "standard,-block", "standard"};
    coverage seen = {0};
    seed_range seeds = random_seeds(40);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text = random_recurrence_program(seed);
        check_agrees(text, (run_settings){.pipeline = pipelines[seed % TL_COUNT(pipelines)],
                                          .last_pass = &(tl_pass){"all", .run_whole = unroll_all},
                                          .seen = &seen});
        free(text);
    }
    check_coverage(&seen);
}

TEST_MAIN(TEST(only_heavy_steps_that_gain_are_written_out), TEST(written_out_layers_agree),
          TEST(random_recurrences_agree))
