/* A walk over the references in all the statements that define a tensor. */
#pragma once

#include "frontend/ast.h"

typedef struct {
    tl_named_tensor *reader;
    const tl_statement *statement;
    const tl_term *reference;
    int piece, next;
} tl_dependency;

static inline tl_dependency tl_before_reads(tl_named_tensor *reader)
{
    return (tl_dependency){.reader = reader};
}

static inline bool tl_next_read(const tl_ast *program, tl_dependency *read)
{
    for (; read->piece < read->reader->pieces.count; read->piece++, read->next = 0) {
        read->statement = read->reader->pieces.items[read->piece];
        int at = read->statement->first_reference + read->next++;
        if (at < read->statement->end_reference) {
            read->reference = program->references.items[at];
            return true;
        }
    }
    return false;
}

static inline bool tl_is_recursive(const tl_dependency *read)
{
    return read->reference->symbol->array->stratum == read->reader->stratum;
}
