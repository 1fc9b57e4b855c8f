/* Single loads and stores, and the conversions of narrow cells. */
#include "backends/cpu/emit/writer.h"

LLVMValueRef tl_write_advance(tl_writer *w, LLVMTypeRef cell, LLVMValueRef address, int64_t cells)
{
    LLVMValueRef step = tl_emit_integer(w->integer, cells);
    return cells ? LLVMBuildGEP2(w->e.builder, cell, address, &step, 1, "") : address;
}

LLVMValueRef tl_write_load(tl_writer *w, LLVMTypeRef type, LLVMValueRef address)
{
    LLVMValueRef load = LLVMBuildLoad2(w->e.builder, type, address, "");
    LLVMSetAlignment(load, TL_CELL_ALIGNMENT);
    return load;
}

LLVMValueRef tl_write_store(tl_writer *w, LLVMValueRef value, LLVMValueRef address)
{
    LLVMValueRef store = LLVMBuildStore(w->e.builder, value, address);
    LLVMSetAlignment(store, TL_CELL_ALIGNMENT);
    return store;
}

LLVMValueRef tl_write_argument(tl_writer *w, int parameter, int place, LLVMTypeRef type)
{
    int key[] = {parameter, place};
    void **made = tl_map_slot(w->arena, &w->made, key, sizeof key);
    if (!*made) {
        tl_bookmark mark = tl_writer_go_out(w, 0);
        LLVMValueRef array = LLVMGetParam(w->function, (unsigned)parameter);
        *made = tl_write_load(w, type, tl_write_advance(w, type, array, place));
        tl_writer_return(w, mark);
    }
    return *made;
}

LLVMValueRef tl_write_widened(const tl_writer *w, const tl_expr *read, LLVMValueRef cells)
{
    return tl_type_is_narrow(read->tensor->type) ? tl_emit_widen(&w->e, cells) : cells;
}

LLVMValueRef tl_write_narrowed(const tl_writer *w, LLVMValueRef values)
{
    return tl_type_is_narrow(w->nest->result->tensor->type) ? tl_emit_narrow(&w->e, values)
                                                            : values;
}

LLVMValueRef tl_write_cells(tl_writer *w, const tl_expr *read, int lanes, LLVMValueRef address)
{
    LLVMTypeRef cell = tl_emit_type(&w->e, read->tensor->type);
    return tl_write_widened(
        w, read, tl_write_load(w, lanes ? LLVMVectorType(cell, (unsigned)lanes) : cell, address));
}
