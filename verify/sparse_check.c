#include "verify/sparse_check.h"

#include <string.h>

#include "support/integer.h"
#include "verify/corner.h"
#include "verify/one_round.h"
#include "verify/second_run.h"

/* For one evaluation. */
#define FULL_TIME 15e9 /* nanoseconds */
#define PART_TIME 2e9  /* for a sample, or at reduced extents */
#define MAX_BYTES 0x1p30
#define FACT_TIME 100.0 /* more for each cell of the inputs, which must be indexed in any case */
#define FACT_BYTES 8.0
#define MAX_RESULT_BYTES 0x1p28 /* of the lists of a result that is worth trying in full */

enum { MANY_ROWS = 1024, FEW_ROWS = 32, SHRINKING = 4 };

static tl_sparse_evaluation request_for(const tl_sparse_checker *checker, const tl_tensors *inputs,
                                        double nanoseconds)
{
    double facts = 0;
    for (int i = 0; i < inputs->count; i++)
        facts += (double)inputs->items[i].cells;
    return (tl_sparse_evaluation){.inputs = inputs,
                                  .allowance = {(nanoseconds + facts * FACT_TIME) * checker->scale,
                                                MAX_BYTES + facts * FACT_BYTES, checker->cancel,
                                                false},
                                  .seed = checker->seed};
}

/* The time is for the last resort, of few rows. */
static tl_status expect_sample(const tl_sparse_checker *checker, tl_sparse_expectation *expected,
                               const tl_graph *graph, const tl_tensors *inputs, double nanoseconds,
                               tl_diag *diag)
{
    static const int64_t counts[] = {MANY_ROWS, FEW_ROWS};
    int rank = 0;
    for (int i = 0; i < graph->outputs.count; i++)
        rank = (int)tl_max(rank, graph->outputs.items[i]->rank);
    tl_status status = TL_ERR_MEMORY;
    for (int i = 0; i < TL_COUNT(counts) && status == TL_ERR_MEMORY; i++)
        for (int end = 0; end < tl_min(rank, 2) && status == TL_ERR_MEMORY; end++) {
            tl_sparse_evaluation request =
                request_for(checker, inputs, counts[i] == FEW_ROWS ? nanoseconds : PART_TIME);
            request.sampled_axis = end * (rank - 1);
            request.sampled_count = counts[i];
            status = tl_sparse_expect(expected, graph, request, diag);
        }
    return status;
}

static double listed_bytes(const tl_tensors *tensors)
{
    double bytes = 0;
    for (const tl_tensor *t = tensors->items; t < TL_END(*tensors); t++)
        if (t->is_sparse)
            bytes +=
                (double)(t->cells * t->rank) * sizeof *t->positions + (double)tl_tensor_bytes(t);
    return bytes;
}

/* In f64, a fixpoint may use up rounds that were enough in f32. */
static tl_status unless_unsettled(tl_status status, tl_verification *verification, tl_diag *diag)
{
    if (status == TL_ERR_INPUT)
        tl_conclude(verification, TL_VERDICT_NOT_VERIFIED, "in the reference, %.400s", diag->text);
    return status == TL_ERR_INPUT ? TL_OK : status;
}

static tl_status choose_method(tl_sparse_checker *checker, const tl_tensors *outputs, tl_diag *diag)
{
    tl_status status = TL_ERR_MEMORY;
    if (listed_bytes(outputs) <= MAX_RESULT_BYTES)
        status = tl_sparse_expect(&checker->expected, checker->graph,
                                  request_for(checker, checker->inputs, FULL_TIME), diag);
    if (status == TL_ERR_MEMORY)
        status = expect_sample(checker, &checker->expected, checker->graph, checker->inputs,
                               PART_TIME, diag);
    checker->has_tried = status == TL_OK || status == TL_ERR_MEMORY;
    return checker->has_tried ? TL_OK : status;
}

tl_status tl_check_sparse(tl_sparse_checker *checker, const tl_tensors *outputs,
                          tl_verification *verification, tl_diag *diag)
{
    if (!checker->has_tried)
        TL_TRY(unless_unsettled(choose_method(checker, outputs, diag), verification, diag));
    if (!checker->expected.graph)
        return TL_OK;
    verification->method = checker->expected.request.sampled_count ? "sampled" : "full";
    return tl_sparse_expectation_check(&checker->expected, outputs, verification, diag);
}

/* At reduced extents */

typedef struct {
    tl_graph *graph;
    tl_tensors inputs, outputs;
    tl_sparse_expectation expected;
} corner;

static void release_corner(corner *c)
{
    tl_sparse_expectation_release(&c->expected);
    tl_tensors_free(&c->inputs);
    tl_tensors_free(&c->outputs);
    tl_graph_destroy(c->graph);
    c->graph = NULL;
}

static int64_t longest_extent(const tl_graph *graph)
{
    int64_t longest = 0;
    for (int i = 0; i < graph->nodes.count; i++)
        for (int index = 0; index < graph->nodes.items[i]->index_count; index++)
            longest = tl_max(longest, graph->nodes.items[i]->indices[index].extent);
    return longest;
}

static tl_status expect_corner(const tl_sparse_checker *checker, corner *c, int64_t extent,
                               tl_diag *diag)
{
    release_corner(c);
    TL_TRY(tl_graph_clone(checker->graph, &c->graph, diag));
    tl_cap_extents(c->graph, extent, 1);
    TL_TRY(tl_cut_inputs(checker->graph, checker->inputs, c->graph, &c->inputs, diag));
    return tl_sparse_expect(&c->expected, c->graph, request_for(checker, &c->inputs, PART_TIME),
                            diag);
}

static tl_status check_corner(const tl_sparse_checker *checker, const tl_finished_run *run,
                              tl_verification *verification, tl_diag *diag)
{
    corner c = {0};
    tl_status status = TL_ERR_MEMORY;
    for (int64_t extent = longest_extent(checker->graph) / SHRINKING;
         extent > 0 && status == TL_ERR_MEMORY; extent /= SHRINKING)
        status = expect_corner(checker, &c, extent, diag);
    if (status == TL_OK)
        status = tl_run_corner(c.graph, &c.inputs, run, &c.outputs, diag);
    if (status == TL_OK)
        status = tl_sparse_expectation_check(&c.expected, &c.outputs, verification, diag);
    status = unless_unsettled(status, verification, diag);
    tl_blame_corner(verification);
    release_corner(&c);
    return status;
}

static tl_status check_one_round(const tl_sparse_checker *checker, const tl_tensors *outputs,
                                 tl_verification *verification, tl_diag *diag)
{
    tl_one_round round;
    tl_sparse_expectation expected = {0};
    tl_status status = tl_one_round_make(&round, checker->graph, checker->inputs, outputs, diag);
    if (status == TL_OK)
        status = expect_sample(checker, &expected, round.graph, &round.inputs, FULL_TIME / 2, diag);
    if (status == TL_OK)
        status = tl_sparse_expectation_check(&expected, outputs, verification, diag);
    tl_sparse_expectation_release(&expected);
    tl_one_round_release(&round);
    return unless_unsettled(status, verification, diag);
}

static bool list_same_cells(const tl_tensor *a, const tl_tensor *b)
{
    return a->is_sparse == b->is_sparse && a->cells == b->cells && !a->data == !b->data &&
           (!a->is_sparse || a->cells == 0 ||
            memcmp(a->positions, b->positions, (size_t)(a->cells * a->rank) * sizeof(int32_t)) ==
                0);
}

static tl_status compare_with_second_run(const tl_sparse_checker *checker,
                                         const tl_finished_run *run, tl_verification *verification,
                                         tl_diag *diag)
{
    tl_tensors second = {0};
    tl_dtype dtype = checker->graph->dtype;
    TL_TRY(tl_second_run_of_plan(checker->inputs, run, &second, diag));
    for (int i = 0; i < second.count; i++) {
        const tl_tensor *result = &run->outputs->items[i];
        if (list_same_cells(result, &second.items[i]) &&
            (!result->data ||
             !tl_second_run_compare(result, &second.items[i], dtype, tl_type_is_narrow(dtype))
                  .suspects))
            verification->second_run_cells += result->cells;
        else
            tl_conclude(verification, TL_VERDICT_NOT_VERIFIED,
                        "%.100s is not what a run in f64 gives, and the reference would take too "
                        "long to say why",
                        checker->graph->outputs.items[i]->name);
    }
    tl_tensors_free(&second);
    return TL_OK;
}

tl_status tl_check_sparse_reduced(const tl_sparse_checker *checker, const tl_finished_run *run,
                                  tl_verification *verification, tl_diag *diag)
{
    *verification = (tl_verification){.method = "reduced"};
    TL_TRY(check_corner(checker, run, verification, diag));
    if (verification->verdict != TL_VERDICT_VERIFIED)
        return TL_OK;
    tl_status status = check_one_round(checker, run->outputs, verification, diag);
    return status == TL_ERR_MEMORY ? compare_with_second_run(checker, run, verification, diag)
                                   : status;
}
