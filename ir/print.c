#include "ir/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How tightly a form binds, as in the language. */
typedef enum { BINDER, BITWISE, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM } precedence;

typedef struct {
    FILE *out;
    const tl_node *node;
    bool spell_reduction; /* where the epilogue uses it, instead of `@` */
} printer;

void tl_print_index(FILE *out, const tl_node *node, int index)
{
    const char *name = node->indices[index].name;
    fputs(name, out);
    for (int other = 0; other < node->index_count; other++)
        if (other != index && strcmp(node->indices[other].name, name) == 0) {
            fprintf(out, "_%d", index);
            return;
        }
}

static void print_indices(FILE *out, const tl_node *node, int first, int end)
{
    for (int i = first; i < end; i++) {
        fputs(i > first ? ", " : "", out);
        tl_print_index(out, node, i);
    }
}

static precedence precedence_of(const printer *p, const tl_expr *expr)
{
    switch (expr->op) {
    case TL_OP_CONST:
        return signbit(expr->value) ? SIGN : ATOM;
    case TL_OP_REDUCED:
        return p->spell_reduction ? BINDER : ATOM;
    case TL_OP_BIT_AND:
        return BITWISE;
    case TL_OP_ADD:
    case TL_OP_SUB:
        return SUM;
    case TL_OP_MUL:
    case TL_OP_DIV:
    case TL_OP_REMAINDER:
    case TL_OP_FLOOR_DIV:
    case TL_OP_MOD:
        return PRODUCT;
    case TL_OP_NEG:
        return SIGN;
    case TL_OP_POW:
        return POWER;
    default:
        return tl_op_is_comparison(expr->op) ? COMPARISON : ATOM;
    }
}

static void print_expr(const printer *p, const tl_expr *expr, precedence loosest);

static void print_arguments(const printer *p, const tl_expr *expr, char open, char close)
{
    fputc(open, p->out);
    for (int i = 0; i < expr->count; i++) {
        fputs(i ? ", " : "", p->out);
        print_expr(p, expr->args[i], expr->count > 1 ? BITWISE : BINDER);
    }
    fputc(close, p->out);
}

static void print_infix(const printer *p, const tl_expr *expr)
{
    precedence own = precedence_of(p, expr);
    bool groups_left = own == SUM || own == PRODUCT;
    for (int i = 0; i < expr->count; i++) {
        const tl_expr *arg = expr->args[i];
        if (i > 0 && expr->is_position && expr->op == TL_OP_ADD && arg->value < 0) {
            fprintf(p->out, " - %.10g", -arg->value);
            continue;
        }
        if (i > 0)
            fprintf(p->out, " %s ", tl_op_describe(expr->op)->name);
        print_expr(p, arg, i == 0 && groups_left ? own : own + 1);
    }
}

static void print_reduction(FILE *out, const tl_node *node)
{
    if (node->reducer != TL_REDUCE_NONE) {
        fprintf(out, "%s ", tl_reducer_name(node->reducer));
        print_indices(out, node, node->rank, node->index_count);
        fputs(". ", out);
    }
    tl_print_expr(out, node, node->body);
}

/* A carry is shown as what it stands for. */
static void print_carried(const printer *p, const tl_expr *load)
{
    const tl_node *carry = load->tensor;
    fputs(carry->source->name, p->out);
    for (int axis = 0; axis < load->count; axis++) {
        fputs(axis ? ", " : "[", p->out);
        print_expr(p, load->args[axis], SUM);
        if (axis == carry->steps.axis)
            fputs(carry->steps.is_backward ? " + 1" : " - 1", p->out);
    }
    fputc(']', p->out);
}

static void print_bare(const printer *p, const tl_expr *expr)
{
    const tl_op_info *info = tl_op_describe(expr->op);
    if (expr->op == TL_OP_CONST) {
        fprintf(p->out, "%.10g", expr->value);
    } else if (expr->op == TL_OP_INDEX) {
        tl_print_index(p->out, p->node, expr->index);
    } else if (expr->op == TL_OP_REDUCED && p->spell_reduction) {
        print_reduction(p->out, p->node);
    } else if (expr->op == TL_OP_ORIGIN) {
        fprintf(p->out, "origin(%d)", expr->index);
    } else if (expr->op == TL_OP_NEG) {
        fputc('-', p->out);
        print_expr(p, expr->args[0], POWER);
    } else if (expr->op == TL_OP_LOAD && expr->tensor->source) {
        print_carried(p, expr);
    } else if (info->infix) {
        print_infix(p, expr);
    } else {
        fputs(expr->tensor             ? expr->tensor->name
              : expr->op == TL_OP_CAST ? tl_type_name((tl_type)expr->index)
                                       : info->name,
              p->out);
        if (expr->count > 0)
            print_arguments(p, expr, expr->op == TL_OP_LOAD ? '[' : '(',
                            expr->op == TL_OP_LOAD ? ']' : ')');
    }
}

static void print_expr(const printer *p, const tl_expr *expr, precedence loosest)
{
    bool needs_brackets = precedence_of(p, expr) < loosest;
    fputs(needs_brackets ? "(" : "", p->out);
    print_bare(p, expr);
    fputs(needs_brackets ? ")" : "", p->out);
}

void tl_print_expr(FILE *out, const tl_node *node, const tl_expr *expr)
{
    print_expr(&(printer){.out = out, .node = node}, expr, BINDER);
}

static int count_reduced(const tl_expr *expr)
{
    int count = expr->op == TL_OP_REDUCED;
    for (int i = 0; expr->uses_reduced && i < expr->count; i++)
        count += count_reduced(expr->args[i]);
    return count;
}

void tl_print_formula(FILE *out, const tl_node *node)
{
    if (node->branch.test)
        fprintf(out, "%s %s: ", node->branch.is_fallback ? "unless" : "if",
                node->branch.test->name);
    fputs(tl_node_is_input(node) ? "input " : "", out);
    fputs(node->name, out);
    if (node->rank > 0) {
        fputc('[', out);
        print_indices(out, node, 0, node->rank);
        fputc(']', out);
    }
    if (tl_node_is_input(node))
        return;
    fputs(!node->recursion ? " = " : node->recursion == TL_REDUCE_MAX ? " max= " : " min= ", out);
    if (node->epilogue) {
        printer p = {out, node, .spell_reduction = count_reduced(node->epilogue) == 1};
        print_expr(&p, node->epilogue, BINDER);
        if (p.spell_reduction)
            return;
        fputs(" where @ = ", out);
    }
    print_reduction(out, node);
}

/* `i:512 j:64`, with `i:512/32` for an index that a region walks in blocks of 32. */
static void print_extents(FILE *out, const tl_node *node)
{
    for (int i = 0; i < node->index_count; i++) {
        const tl_index *index = &node->indices[i];
        fputs(i ? " " : "", out);
        tl_print_index(out, node, i);
        fprintf(out, ":%" PRId64, index->extent);
        if (index->loop)
            fprintf(out, "/%" PRId64, node->region->loops[index->loop - 1].block);
    }
}

static bool opens_loop(const tl_node *node)
{
    const tl_node_list *members = tl_node_companions(node);
    return members && members->items[0] == node;
}

static bool closes_loop(const tl_node *node)
{
    const tl_node_list *members = tl_node_companions(node);
    return members && members->items[members->count - 1] == node;
}

static void print_loops(FILE *out, const tl_node *member)
{
    const tl_region *region = member->region;
    int blocked = region ? region->loop_count - region->is_ordered : 0;
    bool is_ordered = !region || region->is_ordered;
    if (is_ordered)
        fprintf(out, "recurrence of %" PRId64 " steps%s",
                region ? region->loops[blocked].extent : member->recurrence->steps,
                (region ? region->is_backward : member->steps.is_backward) ? " backward" : "");
    else
        fputs("region", out);
    for (int i = 0; i < blocked; i++)
        fprintf(out, "%s %" PRId64 " in blocks of %" PRId64, i || is_ordered ? "," : "",
                region->loops[i].extent, region->loops[i].block);
}

static void print_storage(FILE *out, const tl_node *node)
{
    if (tl_type_is_complex(node->type))
        fputs(node->index_count ? "; complex" : "  # complex", out);
    if (node->is_sparse)
        fprintf(out, "; sparse, about %.3g cells, else %g", node->spread->count, node->background);
}

static void print_line(FILE *out, const tl_node *node)
{
    static const char *const roles[] = {"", "join ", "union ", "changes "};
    fputs(node->fixpoint ? "  " : "", out);
    fputs(tl_node_companions(node) ? "  " : "", out);
    fputs(node->is_output ? "output " : node->is_local ? "local " : "", out);
    fputs(roles[node->role], out);
    tl_print_formula(out, node);
    fputs(node->index_count ? "  # " : "", out);
    print_extents(out, node);
    print_storage(out, node);
    fputc('\n', out);
}

void tl_print_graph(FILE *out, const tl_graph *graph)
{
    for (int i = 0; i < graph->inputs.count; i++)
        print_line(out, graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        const tl_node_list *cycle = node->fixpoint ? &node->fixpoint->members : NULL;
        fputs(cycle && cycle->items[0] == node ? "fixpoint {\n" : "", out);
        if (opens_loop(node)) {
            print_loops(out, node);
            fputs(" {\n", out);
        }
        print_line(out, node);
        fputs(closes_loop(node) ? "}\n" : "", out);
        fputs(cycle && cycle->items[cycle->count - 1] == node ? "}\n" : "", out);
    }
}

/* Graphviz reads backslashes and HTML entities inside a quoted label. */
static void print_dot_text(FILE *out, const char *text)
{
    for (; *text; text++)
        if (*text == '\n')
            fputs("\\n", out);
        else if (*text == '&')
            fputs("&amp;", out);
        else if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else
            fputc(*text, out);
}

static bool print_dot_node(FILE *out, const tl_node *node)
{
    char *label = NULL;
    size_t length;
    FILE *stream = open_memstream(&label, &length);
    if (!stream)
        return false;
    tl_print_formula(stream, node);
    fputs(node->index_count ? "\n" : "", stream);
    print_extents(stream, node);
    bool is_whole = !ferror(stream);
    is_whole = fclose(stream) == 0 && is_whole && label;
    if (is_whole) {
        fprintf(out, "  n%d [label=\"", node->id);
        print_dot_text(out, label);
        fprintf(out, "\"%s%s];\n", tl_node_is_input(node) ? ", shape=ellipse" : "",
                node->is_output ? ", peripheries=2" : "");
    }
    free(label);
    return is_whole;
}

bool tl_print_dot(FILE *out, const tl_graph *graph)
{
    bool is_whole = true;
    fputs("digraph program {\n  node [shape=box];\n", out);
    for (int i = 0; i < graph->inputs.count; i++)
        is_whole &= print_dot_node(out, graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        if (opens_loop(node)) {
            fprintf(out, "  subgraph cluster_%d {\n  label=\"", node->id);
            print_loops(out, node);
            fputs("\";\n", out);
        }
        is_whole &= print_dot_node(out, node);
        fputs(closes_loop(node) ? "  }\n" : "", out);
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        for (int j = 0; j < node->operands.count; j++) {
            const tl_node *operand = node->operands.items[j], *source = operand->source;
            fprintf(out, "  n%d -> n%d%s;\n", (source ? source : operand)->id, node->id,
                    source ? " [style=dashed]" : "");
        }
    }
    fputs("}\n", out);
    return is_whole;
}
