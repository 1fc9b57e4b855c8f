/* A fault of 1% in any one step is caught, in shallow programs and deep ones, and so is a join that
 * loses or gains points. TL_SEEDS=200 runs more of them, and prints the counts that
 * docs/verification.md gives. */
#include <math.h>
#include <stdlib.h>

#include "driver/cell_walk.h"
#include "ir/edit.h"
#include "ir/join.h"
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

typedef enum { LOSES_POINTS, GAINS_POINTS, JOIN_FAULTS } join_fault;

static join_fault faulty_way;

/* It skips one position in seven of its last index, or forgets its last guard. */
static tl_status spoil_join(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)options, (void)diag;
    tl_node_list joins = {0};
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->role == TL_JOIN && graph->nodes.items[i]->index_count > 0)
            TL_PUSH(&graph->arena, joins, graph->nodes.items[i]);
    if (joins.count == 0)
        return TL_OK;
    tl_node *node = joins.items[faulty_step % (uint64_t)joins.count];
    tl_join join = tl_join_of(&graph->arena, node);
    const tl_expr *position =
        tl_binary(graph, TL_OP_MOD, tl_index_of(graph, node->index_count - 1), tl_const(graph, 7));
    if (faulty_way == LOSES_POINTS)
        TL_PUSH(&graph->arena, join.guards,
                tl_binary(graph, TL_OP_NE, position, tl_const(graph, 0)));
    else if (--join.guards.count < 1)
        return TL_OK;
    node->body = tl_if(graph, tl_apply(graph, TL_OP_MUL, join.guards.items, join.guards.count),
                       join.value, node->body->args[2]);
    *changed = true;
    return TL_OK;
}

static const tl_pass faulty_join_pass = {"fault", "", .run_whole = spoil_join};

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
        double limit = MATTERS * tl_largest_finite(&t->right.items[i]);
        tl_cell_walk right = {&t->right.items[i], exec->listing.graph->outputs.items[i],
                              .skipped = NAN};
        while (tl_walk_next(&right))
            t->matters |= fabs(tl_cell_at(&outputs->items[i], right.node, right.positions) -
                               right.value) > limit;
    }
}

typedef struct {
    int programs, faults[2], caught[2]; /* in passes and in kernels; or by join_fault */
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

/* A fault may also keep a fixpoint from settling, which is an error and so no wrong result. */
static void inject_join_faults(const char *text, uint64_t seed, score *total)
{
    tl_diag diag;
    tl_verification verification;
    subject program = subject_of(compile_program(text));
    trial t = {.right =
                   run_graph(&tl_backend_reference, NULL, program.module->graph, &program.inputs)};
    run_settings way = with_joins((run_settings){.pipeline = "standard",
                                                 .backend = &tl_backend_cpu,
                                                 .last_pass = &faulty_join_pass,
                                                 .tamper = examine,
                                                 .tamper_argument = &t});
    total->programs++;
    for (join_fault kind = 0; kind < JOIN_FAULTS; kind++) {
        faulty_way = kind;
        faulty_step = tl_random_bits(&(tl_random){2 * seed + kind});
        if (run_and_verify(&program, way, &verification, &diag) != TL_OK) {
            CHECK_CONTAINS(diag.text, "still changes");
            continue;
        }
        total->faults[kind] += t.matters;
        total->caught[kind] += t.matters && verification.verdict == TL_VERDICT_WRONG;
        if (t.matters && verification.verdict != TL_VERDICT_WRONG)
            printf("\nmissed, of kind %d: %.12s %s", kind, text, verification.explanation);
        CHECK(!t.matters || verification.verdict != TL_VERDICT_VERIFIED);
    }
    tl_tensors_free(&t.right);
    subject_free(&program);
}

static void faults_in_joins_are_caught(void)
{
    static char *(*const writers[])(uint64_t) = {random_rule_program, random_fixpoint_program,
                                                 random_piece_program, random_join_program};
    score total = {0};
    seed_range seeds = random_seeds(4);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++)
        for (int i = 0; i < TL_COUNT(writers); i++) {
            char *text = writers[i](seed);
            inject_join_faults(text, seed, &total);
            free(text);
        }
    printf("[%d programs; caught %d of %d that lose points, %d of %d that gain them] ",
           total.programs, total.caught[0], total.faults[0], total.caught[1], total.faults[1]);
    for (int kind = 0; kind < JOIN_FAULTS; kind++)
        CHECK(total.faults[kind] > 0 && 100 * total.caught[kind] >= 90 * total.faults[kind]);
}

TEST_MAIN(TEST(faults_in_random_programs_are_caught), TEST(faults_in_deep_programs_are_caught),
          TEST(faults_in_joins_are_caught))
