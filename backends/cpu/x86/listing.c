#include "backends/cpu/x86/listing.h"

#include <llvm-c/Disassembler.h>
#include <string.h>

#include "backends/codegen/machine.h"

typedef struct {
    char text[128];
    int end;
    int target; /* of a jump; else 0 */
} line;

static line read_line(LLVMDisasmContextRef reader, const tl_x86_code *code, int at)
{
    line l = {.text = "\t(not an instruction)"};
    size_t size =
        LLVMDisasmInstruction(reader, code->bytes.items + at, (uint64_t)(code->bytes.count - at), 0,
                              l.text, sizeof l.text);
    l.end = at + (size ? (int)size : 1);
    int32_t distance;
    if (l.text[1] == 'j') {
        memcpy(&distance, code->bytes.items + l.end - sizeof distance, sizeof distance);
        l.target = l.end + distance;
    }
    return l;
}

tl_status tl_x86_print(const tl_x86_code *code, tl_x86_extent extent, const char *name, FILE *out,
                       tl_diag *diag)
{
    bool *is_target = TL_NEW(code->arena, bool, extent.end);
    tl_llvm_initialize();
    LLVMDisasmContextRef reader = LLVMCreateDisasm("x86_64", NULL, 0, NULL, NULL);
    if (!reader)
        return tl_fail(diag, TL_ERR_BACKEND, "LLVM has no disassembler for x86-64");
    for (line l = {.end = extent.entry}; l.end < extent.end;) {
        l = read_line(reader, code, l.end);
        is_target[l.target] = true;
    }
    fprintf(out, "\t.text\n%s:\n", name);
    for (line l = {.end = extent.entry}; l.end < extent.end;) {
        if (is_target[l.end])
            fprintf(out, ".L%d:\n", l.end);
        l = read_line(reader, code, l.end);
        if (l.target)
            fprintf(out, "\t%.*s\t.L%d\n", (int)strcspn(l.text + 1, "\t"), l.text + 1, l.target);
        else
            fprintf(out, "%s\n", l.text);
    }
    fputc('\n', out);
    LLVMDisasmDispose(reader);
    return TL_OK;
}
