/* The terms that a cell finds in its list, and the kernel that makes a scatter's lists. That is a
 * merge sort: a thread finds its entry's new place by a binary search in each run of its group. */
#include "backends/cuda/schedule/lists.h"

#include "backends/codegen/shorthand.h"
#include "backends/cuda/emit/builder.h"

enum { RUNS = 1 << TL_MERGE_BITS };

static LLVMValueRef wide(const tl_kernel_builder *k, LLVMValueRef number)
{
    return LLVMBuildSExtOrBitCast(k->e->builder, number, tl_emit_type(k->e, TL_I64), "");
}

static LLVMValueRef as_counter(const tl_kernel_builder *k, LLVMValueRef number)
{
    return LLVMBuildTruncOrBitCast(k->e->builder, number, k->counter, "");
}

static LLVMValueRef parameter(const tl_kernel_builder *k, int number)
{
    int first = k->kernel->tensors.count + k->kernel->number_count - TL_LIST_PARAMETERS;
    return LLVMGetParam(k->function, (unsigned)(first + number));
}

static tl_gpu_array array_at(const tl_kernel_builder *k, int number, tl_type type, bool is_constant)
{
    LLVMTypeRef pointer = LLVMPointerTypeInContext(k->e->context, TL_GLOBAL_MEMORY);
    return (tl_gpu_array){LLVMBuildIntToPtr(k->e->builder, parameter(k, number), pointer, ""),
                          tl_emit_type(k->e, type), is_constant};
}

static LLVMValueRef number_in(const tl_kernel_builder *k, const tl_index_group *group,
                              const tl_thread_point *point)
{
    LLVMValueRef number = tl_counter(k, 0);
    for (int i = 0; i < group->count; i++)
        number = tl_counter_join(k, number, k->kernel->step.indices[group->items[i]].extent,
                                 point->indices[group->items[i]]);
    return number;
}

typedef struct {
    LLVMValueRef start, terms;
} span;

static span span_of(const tl_kernel_builder *k, const tl_thread_point *cell)
{
    const tl_term_lists *l = k->kernel->lists;
    tl_gpu_array starts = array_at(k, 0, TL_I64, true);
    LLVMValueRef list = number_in(k, &l->lists, cell);
    LLVMValueRef start = tl_gpu_array_load(k, starts, list, 1),
                 end = tl_gpu_array_load(k, starts, tl_counter_plus(k, list, 1), 1);
    LLVMValueRef entries = as_counter(k, LLVMBuildSub(k->e->builder, end, start, ""));
    return (span){start, tl_counter_join(k, entries, l->inner.volume, tl_counter(k, 0))};
}

LLVMValueRef tl_list_length(const tl_kernel_builder *k, const tl_thread_point *cell)
{
    return span_of(k, cell).terms;
}

/* Past the end of the list it takes the first entry of all, which always exists. */
tl_thread_point tl_listed_term(const tl_kernel_builder *k, const tl_thread_point *cell,
                               LLVMValueRef number)
{
    const tl_term_lists *l = k->kernel->lists;
    span own = span_of(k, cell);
    LLVMValueRef is_inside = tl_emit_compare(k->e, TL_OP_LT, number, own.terms);
    LLVMValueRef place = LLVMBuildAdd(k->e->builder, own.start,
                                      wide(k, tl_counter_quotient(k, number, l->inner.volume)), "");
    place = choose(k->e, is_inside, place, integer_like(place, 0));
    LLVMValueRef entry = tl_gpu_array_load(k, array_at(k, 1, TL_I64, true), place, 1);
    LLVMValueRef listed = bitwise(k->e, entry, LLVMAnd, (int64_t)tl_first_indices(l->term_bits));
    tl_thread_point term = tl_point_at(k, cell, &l->listed, as_counter(k, listed), 1);
    term = tl_point_at(k, &term, &l->inner, tl_counter_remainder(k, number, l->inner.volume), 1);
    term.is_inside = is_inside;
    if (l->sparse)
        tl_point_assume(k, &term, l->sparse,
                        tl_gpu_array_load(k, array_at(k, 2, l->sparse->type, true), place, 1));
    TL_EACH_INDEX (index, l->lists.mask)
        if (l->equations[index].test)
            tl_point_assume(k, &term, l->equations[index].test, tl_emit_real(k->real, 1));
    return term;
}

/* A term whose key is outside its axis goes in one more list, which no cell has. */
static void make_entry(const tl_kernel_builder *k, LLVMValueRef number)
{
    const tl_term_lists *l = k->kernel->lists;
    LLVMBuilderRef b = k->e->builder;
    tl_thread_point zero = {0};
    TL_EACH_INDEX (index, l->lists.mask)
        zero.indices[index] = tl_counter(k, 0);
    tl_thread_point term = tl_point_at(k, &zero, &l->unsorted, number, 1), cell = term;
    LLVMValueRef is_inside = LLVMConstAllOnes(LLVMInt1TypeInContext(k->e->context));
    TL_EACH_INDEX (index, l->lists.mask) {
        const tl_key_equation *equation = &l->equations[index];
        if (!equation->test)
            continue;
        LLVMValueRef position = LLVMBuildSub(b, wide(k, tl_point_whole(k, &term, equation->key)),
                                             wide(k, tl_point_whole(k, &term, equation->own)), "");
        LLVMValueRef end = integer_like(position, k->kernel->step.indices[index].extent);
        LLVMValueRef fits = LLVMBuildICmp(b, LLVMIntULT, position, end, "");
        is_inside = LLVMBuildAnd(b, is_inside, fits, "");
        cell.indices[index] = choose(k->e, fits, as_counter(k, position), tl_counter(k, 0));
    }
    LLVMValueRef list =
        choose(k->e, is_inside, number_in(k, &l->lists, &cell), tl_counter(k, l->lists.volume));
    tl_gpu_array_store(k, array_at(k, 1, TL_I64, false), number,
                       LLVMBuildOr(b, bitwise(k->e, wide(k, list), LLVMShl, l->term_bits),
                                   wide(k, number_in(k, &l->listed, &term)), ""));
}

/* How many entries are below `entry`, in that many sorted runs of 2^level from `first` on. */
static LLVMValueRef count_below(const tl_kernel_builder *k, LLVMValueRef entry, LLVMValueRef first,
                                LLVMValueRef level, int runs)
{
    LLVMBuilderRef b = k->e->builder;
    LLVMValueRef length = LLVMBuildShl(b, tl_counter(k, 1), level, ""), counts[RUNS];
    LLVMValueRef all = tl_counter(k, k->kernel->lists->unsorted.volume);
    for (int run = 0; run < runs; run++)
        counts[run] = tl_counter(k, 0);
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter_plus(k, level, 1), counts, runs);
    for (int run = 0; run < runs; run++) {
        LLVMValueRef tried =
            LLVMBuildAdd(b, counts[run], LLVMBuildLShr(b, length, loop.trip, ""), "");
        LLVMValueRef end = LLVMBuildAdd(b, tl_counter_join(k, length, run, first), tried, "");
        LLVMValueRef exists = LLVMBuildAnd(b, tl_emit_compare(k->e, TL_OP_LE, tried, length),
                                           tl_emit_compare(k->e, TL_OP_LE, end, all), "");
        LLVMValueRef place = choose(k->e, exists, tl_counter_plus(k, end, -1), tl_counter(k, 0));
        LLVMValueRef other = tl_gpu_array_load(k, array_at(k, 0, TL_I64, true), place, 1);
        LLVMValueRef is_below =
            LLVMBuildAnd(b, exists, tl_emit_compare(k->e, TL_OP_LT, other, entry), "");
        counts[run] = choose(k->e, is_below, tried, counts[run]);
    }
    tl_loop_end(k, &loop);
    for (int run = 1; run < runs; run++)
        counts[0] = LLVMBuildAdd(b, counts[0], counts[run], "");
    return counts[0];
}

static void merge_entry(const tl_kernel_builder *k, LLVMValueRef number)
{
    LLVMBuilderRef b = k->e->builder;
    LLVMValueRef level = as_counter(k, parameter(k, 2));
    LLVMValueRef group_bits = tl_counter_plus(k, level, TL_MERGE_BITS);
    LLVMValueRef first = LLVMBuildShl(b, LLVMBuildLShr(b, number, group_bits, ""), group_bits, "");
    LLVMValueRef entry = tl_gpu_array_load(k, array_at(k, 0, TL_I64, true), number, 1);
    LLVMValueRef place = LLVMBuildAdd(b, first, count_below(k, entry, first, level, RUNS), "");
    tl_gpu_array_store(k, array_at(k, 1, TL_I64, false), place, entry);
}

static void find_start(const tl_kernel_builder *k, LLVMValueRef list)
{
    const tl_term_lists *l = k->kernel->lists;
    LLVMValueRef lowest = bitwise(k->e, wide(k, list), LLVMShl, l->term_bits);
    LLVMValueRef level = tl_counter(k, tl_bits_for(l->unsorted.volume));
    tl_gpu_array_store(k, array_at(k, 1, TL_I64, false), list,
                       wide(k, count_below(k, lowest, tl_counter(k, 0), level, 1)));
}

static void emit_phase(const tl_kernel_builder *k, tl_op relation, int phase, int64_t count,
                       void (*emit)(const tl_kernel_builder *k, LLVMValueRef number))
{
    LLVMValueRef number = tl_counter_join(k, k->block, TL_BLOCK_THREADS, k->thread);
    LLVMValueRef given = parameter(k, 2);
    LLVMValueRef is_due = LLVMBuildAnd(
        k->e->builder, tl_emit_compare(k->e, relation, given, integer_like(given, phase)),
        tl_emit_compare(k->e, TL_OP_LT, number, tl_counter(k, count)), "");
    tl_gpu_branch due = tl_when_begin(k, is_due, NULL, 0);
    emit(k, number);
    tl_when_end(k, &due);
}

void tl_emit_sort(const tl_kernel_builder *k)
{
    const tl_term_lists *l = k->kernel->lists;
    emit_phase(k, TL_OP_EQ, TL_MAKE_ENTRIES, l->unsorted.volume, make_entry);
    emit_phase(k, TL_OP_GE, 0, l->unsorted.volume, merge_entry);
    emit_phase(k, TL_OP_EQ, TL_FIND_STARTS, l->lists.volume + 1, find_start);
}
