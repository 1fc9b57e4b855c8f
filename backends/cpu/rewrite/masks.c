/* Follows a mask on positions, such as a causal one, from step to step. Each node learns which of
 * its cells or terms are wanted, so that its kernel can skip the tiles that have none:
 *
 *     S[q, p] = if(p <= q, ..., -inf)    is -inf where p > q
 *     P[q, p] = exp(S[q, p] - M[q])      is 0 there
 *     Y[q, d] = SUM p. P[q, p] V[p, d]   need only go as far as q
 */
#include <math.h>

#include "backends/cpu/rewrite/find_mask.h"
#include "backends/cpu/rewrite/passes.h"
#include "ir/edit.h"

static double share_inside(const tl_node *node, const tl_mask *m)
{
    enum { SAMPLES = 256 };
    int inside = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        bool is_inside = true;
        for (int i = 0; i < m->limits.count; i++) {
            double value = tl_position_range(m->limits.margins[i], node->indices).low;
            TL_EACH_INDEX (index, m->limits.margins[i]->indices) {
                /* Multiples of unrelated irrational numbers spread evenly. */
                double share = fmod(sample * exp(1.0 / (index + 1)), 1);
                int64_t stride;
                tl_offset_stride(m->limits.margins[i], index, &stride);
                value +=
                    (double)(stride * (node->indices[index].extent - 1)) * (share - (stride < 0));
            }
            is_inside &= value >= 0;
        }
        inside += is_inside;
    }
    return (double)inside / SAMPLES;
}

static void mark(tl_graph *graph, tl_node *node, const tl_mask *m)
{
    for (int i = 0; i < m->limits.count; i++)
        tl_push_argument(graph,
                         tl_binary(graph, TL_OP_GE, m->limits.margins[i], tl_const(graph, 0)));
    node->wanted =
        tl_apply(graph, TL_OP_MIN, tl_pop_arguments(graph, m->limits.count), m->limits.count);
    node->background = m->outside;
    node->visits = share_inside(node, m) * tl_node_volume(node, 0, node->index_count);
}

/* 0 times a NaN or an infinity is a NaN, which a skipped term must still bring. */
static void keep_nans(tl_graph *graph, tl_node *node, const tl_mask *m)
{
    for (int i = 0; node->body->op == TL_OP_MUL && i < node->body->count; i++) {
        const tl_expr *factor = node->body->args[i];
        if (!tl_is_summed_apart(factor, m) || tl_expr_is_kept_finite(factor))
            continue;
        tl_node host = *node;
        host.region = tl_expr_reads_region(factor, node->region) ? node->region : NULL;
        tl_int_list bound = {0};
        TL_EACH_INDEX (index, factor->indices & ~tl_first_indices(node->rank))
            TL_PUSH(&graph->arena, bound, index);
        const tl_expr *zeros = tl_binary(graph, TL_OP_MUL, factor, tl_const(graph, 0)),
                      *nans = tl_extract(graph, &host, zeros, TL_REDUCE_SUM, bound),
                      *sum = tl_reduced(graph, TL_REDUCE_SUM);
        for (int axis = 0; !host.region && axis < nans->count; axis++)
            nans->tensor->indices[axis].loop = 0;
        node->epilogue = tl_expr_replace(graph, node->epilogue ? node->epilogue : sum, sum,
                                         tl_binary(graph, TL_OP_ADD, sum, nans));
    }
}

static bool can_be_masked(const tl_core_model *core, const tl_node *node)
{
    bool is_large = tl_node_volume(node, 0, node->index_count) >= core->min_masked_terms;
    return (node->region ? !node->region->is_ordered : is_large) && !node->wanted &&
           node->type != TL_I64 && !tl_type_is_word(node->type) &&
           node->index_count <= TL_MAX_STEP_INDICES;
}

/* For cells that would differ a little from the background, so that the formula says what runs. */
static void write_out_background(tl_graph *graph, tl_node *node)
{
    const tl_expr **cell = node->reducer ? &node->epilogue : &node->body;
    *cell = tl_if(graph, node->wanted, *cell ? *cell : tl_reduced(graph, node->reducer),
                  tl_const(graph, node->background));
}

static void follow_forward(tl_masker *k, tl_node *node)
{
    k->node = node;
    tl_mask *cells = &k->of_cells[node->id], *terms = &k->of_terms[node->id];
    *cells = tl_mask_of_cells(k);
    if (cells->limits.count == 0 && node->reducer)
        *terms = tl_mask_of_terms(k);
    if (terms->limits.count > 0 && node->reducer == TL_REDUCE_SUM)
        keep_nans(k->graph, node, terms);
    if (cells->limits.count + terms->limits.count > 0)
        mark(k->graph, node, cells->limits.count > 0 ? cells : terms);
    if (cells->limits.count > 0 && cells->is_rounded)
        write_out_background(k->graph, node);
}

typedef struct {
    const tl_masker *k;
    const tl_node *tensor, *reader;
    tl_mask common;
    bool has_failed;
} reading;

static void note_reading(const tl_expr *load, void *context)
{
    reading *r = context;
    if (load->tensor != r->tensor || r->has_failed)
        return;
    const tl_mask *cells = &r->k->of_cells[r->reader->id];
    tl_mask m = cells->limits.count > 0 ? *cells : r->k->of_terms[r->reader->id];
    r->has_failed =
        m.limits.count == 0 || !tl_load_is_plain(load) || (tl_mask_indices(&m) & ~load->indices);
    const tl_expr *axes[TL_MAX_STEP_INDICES] = {0};
    for (int axis = 0; !r->has_failed && axis < load->count; axis++)
        axes[load->args[axis]->index] = tl_index_of(r->k->graph, axis);
    for (int i = 0; i < m.limits.count; i++)
        m.limits.margins[i] = tl_expr_substitute(r->k->graph, m.limits.margins[i], axes);
    r->has_failed |= r->common.limits.count > 0 && !tl_mask_covers(r->k, &r->common, &m);
    r->common = r->common.limits.count > 0 ? r->common : m;
}

/* A product whose readers all want it only inside one mask becomes 0 outside. */
static void follow_backward(tl_masker *k, tl_node *node)
{
    if (!node->is_local || node->reducer != TL_REDUCE_SUM)
        return;
    reading r = {k, .tensor = node};
    for (int i = 0; i < node->readers.count; i++) {
        r.reader = node->readers.items[i];
        tl_expr_visit_loads(r.reader->body, note_reading, &r);
        tl_expr_visit_loads(r.reader->epilogue, note_reading, &r);
    }
    if (r.has_failed || r.common.limits.count == 0)
        return;
    r.common.outside = 0;
    mark(k->graph, node, &r.common);
    write_out_background(k->graph, node);
}

tl_status tl_pass_masks(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    tl_masker k = {graph, graph->id_count, TL_NEW(&graph->arena, tl_mask, graph->id_count),
                   .of_terms = TL_NEW(&graph->arena, tl_mask, graph->id_count)};
    for (int i = 0; i < graph->nodes.count; i++)
        if (can_be_masked(program->target.core, graph->nodes.items[i]))
            follow_forward(&k, graph->nodes.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (can_be_masked(program->target.core, node))
            follow_backward(&k, node);
        *changed |= k.of_cells[node->id].limits.count + k.of_terms[node->id].limits.count > 0;
    }
    return TL_OK;
}
