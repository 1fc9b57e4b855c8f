/* A fault of 1% in any one step is caught, in shallow programs and deep ones. TL_SEEDS=200 runs
 * more of them, and prints the counts that docs/verification.md gives. */
#include <math.h>
#include <stdlib.h>

#include "ir/edit.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"
#include "verify/tolerance.h"

#define FAULT 1.0100000001 /* no program has this constant */
#define MATTERS 1e-4       /* of a result's largest value, if a fault moves a cell that far */

static uint64_t faulty_step; /* modulo their number */

static tl_status spoil_step(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)options, (void)diag;
    tl_node *node = graph->nodes.items[faulty_step % (uint64_t)graph->nodes.count];
    const tl_expr *result = node->reducer == TL_REDUCE_NONE ? node->body
                            : node->epilogue                ? node->epilogue
                                                            : tl_reduced(graph, node->reducer);
    if (tl_type_is_word(result->type))
        return TL_OK;
    result = tl_binary(graph, TL_OP_MUL, result, tl_const(graph, FAULT));
    *(node->reducer == TL_REDUCE_NONE ? &node->body : &node->epilogue) = result;
    *changed = true;
    return TL_OK;
}

static const tl_pass faulty_pass = {"fault", "", .run = spoil_step};

static tl_status hide_fault(void *context, tl_diag *diag)
{
    (void)diag;
    tl_graph *graph = context;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        node->body = tl_expr_replace(graph, node->body, tl_const(graph, FAULT), tl_const(graph, 1));
        node->epilogue =
            tl_expr_replace(graph, node->epilogue, tl_const(graph, FAULT), tl_const(graph, 1));
    }
    return TL_OK;
}

typedef struct {
    tl_tensors right;
    bool is_in_kernel, matters;
} trial;

/* A faulty pass shows in the listing. A faulty kernel does something else than the listing says. */
static void examine(tl_exec *exec, const tl_tensors *outputs, void *argument)
{
    trial *t = argument;
    tl_diag diag;
    if (t->is_in_kernel)
        REQUIRE_OK(
            tl_arena_guard(&exec->listing.graph->arena, hide_fault, exec->listing.graph, &diag),
            &diag);
    t->matters = false;
    for (int i = 0; i < outputs->count; i++) {
        const tl_tensor *right = &t->right.items[i];
        double limit = MATTERS * tl_largest_finite(right);
        for (int64_t cell = 0; cell < right->cells; cell++)
            t->matters |=
                fabs(tl_tensor_get(&outputs->items[i], cell) - tl_tensor_get(right, cell)) > limit;
    }
}

typedef struct {
    int programs, faults[2], caught[2]; /* in passes, and in kernels */
} score;

static void inject_faults(const char *text, uint64_t seed, score *total)
{
    tl_diag diag;
    tl_verification verification;
    subject program = subject_of(compile_program(text));
    run_settings way = {.pipeline = "standard", .backend = &tl_backend_cpu};
    REQUIRE_OK(run_and_verify(&program, way, &verification, &diag), &diag);
    CHECK(verification.verdict != TL_VERDICT_WRONG);
    trial t = {.right =
                   run_graph(&tl_backend_reference, NULL, program.module->graph, &program.inputs)};
    way.last_pass = &faulty_pass;
    way.tamper = examine;
    way.tamper_argument = &t;
    bool is_verifiable = verification.verdict == TL_VERDICT_VERIFIED;
    total->programs += is_verifiable;
    for (int kind = 0; is_verifiable && kind < 2; kind++) {
        faulty_step = tl_random_bits(&(tl_random){2 * seed + (uint64_t)kind});
        t.is_in_kernel = kind;
        REQUIRE_OK(run_and_verify(&program, way, &verification, &diag), &diag);
        total->faults[kind] += t.matters;
        total->caught[kind] += t.matters && verification.verdict == TL_VERDICT_WRONG;
        if (t.matters && verification.verdict != TL_VERDICT_WRONG)
            printf("\nmissed, of kind %d: %.20s", kind, text);
    }
    tl_tensors_free(&t.right);
    subject_free(&program);
}

static void check_programs(char *(*write)(uint64_t), int count)
{
    score total = {0};
    seed_range seeds = random_seeds(count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text = write(seed);
        inject_faults(text, seed, &total);
        free(text);
    }
    printf("[%d programs; caught %d of %d in passes, %d of %d in kernels] ", total.programs,
           total.caught[0], total.faults[0], total.caught[1], total.faults[1]);
    for (int kind = 0; kind < 2; kind++)
        CHECK(total.faults[kind] > 0 && 100 * total.caught[kind] >= 99 * total.faults[kind]);
}

static void faults_in_random_programs_are_caught(void)
{
    check_programs(random_program, 16);
}

static void faults_in_deep_programs_are_caught(void)
{
    check_programs(deep_program, 4);
}

TEST_MAIN(TEST(faults_in_random_programs_are_caught), TEST(faults_in_deep_programs_are_caught))
