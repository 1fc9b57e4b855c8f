#include "results/document.h"

bool tl_document_has_measurements(const tl_document *document)
{
    return document->result || document->batch || document->comparison || document->precision;
}

void tl_document_mark_partial(const tl_document *document)
{
    if (document->result)
        document->result->partial = true;
    if (document->batch)
        document->batch->partial = true;
    if (document->comparison)
        document->comparison->partial = true;
    if (document->precision)
        document->precision->partial = true;
}

void tl_document_add_results(tl_arena *arena, const tl_document *document, tl_results *results)
{
    if (document->result)
        TL_PUSH(arena, *results, document->result);
    for (int i = 0; document->batch && i < document->batch->results.count; i++)
        TL_PUSH(arena, *results, document->batch->results.items[i]);
}
