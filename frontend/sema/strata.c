/* The order in which tensors are computed: Tarjan's strongly connected components, without
 * recursion, since chains of equations may be very long. */
#include "frontend/sema/reads.h"
#include "support/integer.h"

typedef struct {
    int rank;   /* in the order of visits, from 1 */
    int lowest; /* the least rank that it reaches among those without a stratum */
    int depth;  /* its place in `open` */
    bool reads_itself;
} mark;

typedef struct {
    tl_ast *program;
    tl_arena *work;
    mark *marks; /* by the number of a tensor */
    int visit_count;
    tl_named_tensor_list open; /* visited, but in no stratum yet */
    TL_LIST(tl_dependency) path;
} finder;

static void enter(finder *f, tl_named_tensor *array)
{
    f->visit_count++;
    f->marks[array->number] = (mark){f->visit_count, f->visit_count, f->open.count, false};
    TL_PUSH(f->work, f->open, array);
    TL_PUSH(f->work, f->path, tl_before_reads(array));
}

static void close_stratum(finder *f, const mark *first)
{
    tl_arena *arena = &f->program->arena;
    tl_stratum *stratum = TL_NEW(arena, tl_stratum, 1);
    int count = f->open.count - first->depth;
    stratum->tensors = (tl_named_tensor_list){
        tl_arena_copy(arena, (void *)&f->open.items[first->depth], (size_t)count, sizeof(void *)),
        count, count};
    stratum->is_cycle = count > 1 || first->reads_itself;
    for (int i = 0; i < count; i++)
        stratum->tensors.items[i]->stratum = stratum;
    f->open.count = first->depth;
    TL_PUSH(arena, f->program->strata, stratum);
}

static void leave(finder *f)
{
    const mark *own = &f->marks[f->path.items[--f->path.count].reader->number];
    if (own->lowest == own->rank) {
        close_stratum(f, own);
        return;
    }
    mark *reader = &f->marks[f->path.items[f->path.count - 1].reader->number];
    reader->lowest = (int)tl_min(reader->lowest, own->lowest);
}

static void walk_from(finder *f, tl_named_tensor *start)
{
    enter(f, start);
    while (f->path.count > 0) {
        tl_dependency *read = &f->path.items[f->path.count - 1];
        mark *own = &f->marks[read->reader->number];
        if (!tl_next_read(f->program, read)) {
            leave(f);
            continue;
        }
        tl_named_tensor *operand = read->reference->symbol->array;
        own->reads_itself |= operand == read->reader;
        if (!operand->definition || operand->stratum)
            continue;
        if (f->marks[operand->number].rank == 0)
            enter(f, operand);
        else
            own->lowest = (int)tl_min(own->lowest, f->marks[operand->number].rank);
    }
}

void tl_find_strata(tl_ast *program)
{
    finder f = {.program = program, .work = tl_arena_scratch(&program->arena)};
    f.marks = TL_NEW(f.work, mark, program->arrays.count);
    for (int i = 0; i < program->statements.count; i++) {
        tl_named_tensor *array = program->statements.items[i]->left->symbol->array;
        if (array->definition && !array->stratum)
            walk_from(&f, array);
    }
    for (int i = 0; i < program->arrays.count; i++)
        for (tl_dependency read = tl_before_reads(program->arrays.items[i]);
             tl_next_read(program, &read);)
            read.reference->symbol->array->is_read |= !tl_is_recursive(&read);
    tl_arena_release(f.work);
}
