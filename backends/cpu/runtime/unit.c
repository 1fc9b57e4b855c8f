/* Writes a module of IR. Its functions are assembled directly where that can be done, and LLVM
 * compiles what is left. */
#include "backends/cpu/runtime/unit.h"

#include <llvm-c/BitWriter.h>
#include <stdlib.h>
#include <string.h>

#include "backends/codegen/machine.h"
#include "backends/cpu/x86/listing.h"
#include "support/build_id.h"
#include "support/cache.h"
#include "support/digest.h"

typedef struct {
    const tl_jit_functions *set;
    tl_jit_unit *unit; /* NULL to print the whole set */
    tl_emit_stage stage;
    FILE *out;

    tl_arena arena;
    tl_emitter e;
    LLVMTargetMachineRef machine; /* once it is needed */
    LLVMMemoryBufferRef object;
    TL_LIST(LLVMValueRef) functions;
    tl_x86_code code;
    tl_x86_extent *extents; /* by function */
    bool needs_llvm;
} job;

static void add_text_attribute(const job *j, LLVMValueRef function, const char *key,
                               const char *value)
{
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(j->e.context, key, (unsigned)strlen(key),
                                                      value, (unsigned)strlen(value)));
}

static bool may_assemble(const tl_jit_functions *set)
{
    return set->target->has_avx2 && !set->passes;
}

static tl_status require_machine(job *j, tl_diag *diag)
{
    const tl_cpu_target *target = j->set->target;
    if (j->machine)
        return TL_OK;
    char *triple = LLVMGetDefaultTargetTriple();
    tl_status status =
        tl_llvm_create_machine(triple, target->name, target->features, &j->machine, diag);
    LLVMDisposeMessage(triple);
    if (status == TL_OK)
        tl_llvm_set_target(j->e.module, j->machine);
    return status;
}

static void write_function(job *j, const tl_jit_function *wanted)
{
    const tl_cpu_target *target = j->set->target;
    tl_arena *scratch = tl_arena_scratch(&j->arena);
    LLVMValueRef function = j->set->write(&j->e, scratch, wanted->subject, wanted->name);
    /* Some CPUs' own tunings schedule twice, which costs a tenth and gains nothing. */
    add_text_attribute(j, function, "tune-cpu", target->has_avx512 ? "x86-64-v4" : target->tuning);
    add_text_attribute(j, function, "prefer-vector-width", "512");
    tl_arena_release(scratch);
    TL_PUSH(&j->arena, j->functions, function);
}

static tl_status write_module(job *j, tl_diag *diag)
{
    const tl_cpu_target *target = j->set->target;
    LLVMContextRef context = LLVMContextCreate();
    j->e = (tl_emitter){.context = context,
                        .module = LLVMModuleCreateWithNameInContext("tlbench", context),
                        .builder = LLVMCreateBuilderInContext(context),
                        .dtype = j->set->dtype,
                        .has_fma = target->has_fma,
                        .has_avx512 = target->has_avx512,
                        .has_bf16_dot = target->has_bf16_dot,
                        .has_f16_casts = target->has_f16_casts,
                        .has_min_max = target->has_min_max};
    if (!j->unit || !may_assemble(j->set))
        TL_TRY(require_machine(j, diag));
    for (int i = 0; i < (j->unit ? j->unit->count : j->set->list.count); i++)
        write_function(j, &j->set->list.items[j->unit ? j->unit->members[i] : i]);
    return TL_OK;
}

static tl_status optimize_module(job *j, tl_diag *diag)
{
    TL_TRY(tl_llvm_finish(j->e.module, diag));
    return j->set->passes ? tl_llvm_run_passes(j->e.module, j->set->passes, j->machine, diag)
                          : TL_OK;
}

/* Takes out of the module what it assembles. */
static void assemble_functions(job *j)
{
    tl_arena *scratch = tl_arena_scratch(&j->arena);
    j->code = (tl_x86_code){.arena = &j->arena,
                            .has_avx512 = j->set->target->has_avx512,
                            .has_separate_adders = j->set->target->has_separate_adders};
    j->extents = TL_NEW(&j->arena, tl_x86_extent, j->functions.count);
    for (int i = 0; i < j->functions.count; i++) {
        j->extents[i].entry = -1;
        if (may_assemble(j->set) &&
            tl_x86_assemble(&j->code, scratch, j->functions.items[i],
                            tl_type_size(tl_widened(j->set->dtype)), &j->extents[i]))
            LLVMDeleteFunction(j->functions.items[i]);
        else
            j->needs_llvm = true;
        tl_arena_release(scratch);
    }
}

static tl_status emit_object(job *j, tl_diag *diag)
{
    TL_TRY(require_machine(j, diag));
    char *message = NULL;
    if (!LLVMTargetMachineEmitToMemoryBuffer(j->machine, j->e.module, LLVMObjectFile, &message,
                                             &j->object))
        return TL_OK;
    tl_status status = tl_fail(diag, TL_ERR_BACKEND, "LLVM failed to generate code: %s", message);
    LLVMDisposeMessage(message);
    return status;
}

static tl_status make_product(job *j, tl_diag *diag)
{
    tl_jit_unit *unit = j->unit;
    TL_TRY(optimize_module(j, diag));
    assemble_functions(j);
    if (j->needs_llvm)
        TL_TRY(emit_object(j, diag));
    size_t assembled = (size_t)j->code.bytes.count,
           compiled = j->object ? LLVMGetBufferSize(j->object) : 0;
    unit->product_bytes = (1 + (size_t)unit->count) * sizeof *unit->product + assembled + compiled;
    unit->product = malloc(unit->product_bytes);
    if (!unit->product)
        return tl_fail_memory(diag);
    unit->product[0] = j->code.bytes.count;
    for (int i = 0; i < unit->count; i++)
        unit->product[1 + i] = j->extents[i].entry;
    if (assembled)
        memcpy(tl_jit_unit_assembled(unit), j->code.bytes.items, assembled);
    if (compiled)
        memcpy(tl_jit_unit_assembled(unit) + assembled, LLVMGetBufferStart(j->object), compiled);
    return TL_OK;
}

/* The IR stands for the plan, since nothing else of that reaches the code. */
static uint64_t cache_key(const job *j)
{
    unsigned llvm[3];
    LLVMGetVersion(&llvm[0], &llvm[1], &llvm[2]);
    uint64_t key = tl_digest(0, llvm, sizeof llvm);
    tl_build_id build = tl_build_id_read();
    const char *const texts[] = {TL_VERSION, build.text, j->set->target->name,
                                 j->set->target->features, j->set->passes ? j->set->passes : ""};
    for (int i = 0; i < TL_COUNT(texts); i++)
        key = tl_digest(key, texts[i], strlen(texts[i]));
    LLVMMemoryBufferRef code = LLVMWriteBitcodeToMemoryBuffer(j->e.module);
    key = tl_digest(key, LLVMGetBufferStart(code), LLVMGetBufferSize(code));
    LLVMDisposeMemoryBuffer(code);
    return key;
}

static tl_status compile(void *context, tl_diag *diag)
{
    job *j = context;
    tl_jit_unit *unit = j->unit;
    TL_TRY(write_module(j, diag));
    if (!j->set->is_cached)
        return make_product(j, diag);
    uint64_t key = cache_key(j);
    unit->product = tl_cache_find(key, &unit->product_bytes);
    if (unit->product)
        return TL_OK;
    TL_TRY(make_product(j, diag));
    tl_cache_keep(key, unit->product, unit->product_bytes);
    return TL_OK;
}

static tl_status print(void *context, tl_diag *diag)
{
    job *j = context;
    TL_TRY(write_module(j, diag));
    TL_TRY(optimize_module(j, diag));
    if (j->stage != TL_EMIT_ASM) {
        tl_llvm_print_ir(j->e.module, j->out);
        return TL_OK;
    }
    assemble_functions(j);
    for (int i = 0; i < j->functions.count; i++)
        if (j->extents[i].entry >= 0)
            TL_TRY(tl_x86_print(&j->code, j->extents[i], j->set->list.items[i].name, j->out, diag));
    return j->needs_llvm ? tl_llvm_print_assembly(j->e.module, j->machine, j->out, diag) : TL_OK;
}

static tl_status run_job(job *j, tl_guarded_fn *work, tl_diag *diag)
{
    tl_status status = tl_arena_guard(&j->arena, work, j, diag);
    tl_arena_release(&j->arena);
    if (j->e.context) {
        LLVMDisposeBuilder(j->e.builder);
        LLVMDisposeModule(j->e.module);
        LLVMContextDispose(j->e.context);
    }
    if (j->machine)
        LLVMDisposeTargetMachine(j->machine);
    if (j->object)
        LLVMDisposeMemoryBuffer(j->object);
    return status;
}

tl_status tl_jit_unit_compile(tl_jit_unit *unit, tl_diag *diag)
{
    return run_job(&(job){.set = unit->set, .unit = unit}, compile, diag);
}

tl_status tl_code_print(const tl_jit_functions *set, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    return run_job(&(job){.set = set, .stage = stage, .out = out}, print, diag);
}
