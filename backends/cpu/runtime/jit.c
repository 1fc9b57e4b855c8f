#include "backends/cpu/runtime/jit.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/LLJIT.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backends/codegen/machine.h"
#include "support/build_id.h"
#include "support/cache.h"
#include "support/clock.h"
#include "support/digest.h"
#include "support/integer.h"
#include "support/pages.h"

/* Modules this small keep a long compilation able to stop. */
enum { FUNCTIONS_PER_MODULE = 16 };

enum { FUNCTION_WEIGHT = 40 };    /* an empty one compiles as slowly as that many instructions */
enum { MODULE_BYTES = 16 << 20 }; /* ample for compiling one */

/* One module, with the functions that were dealt to its number. */
typedef struct {
    const tl_jit_functions *set;
    int number;
    const int *modules; /* by function; NULL if this one has them all */
    double weight;
    const atomic_bool *cancel;
    tl_arena arena;
    tl_emitter e;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef object;
    tl_status status;
    tl_diag diag;
} unit;

static void add_text_attribute(const unit *u, LLVMValueRef function, const char *key,
                               const char *value)
{
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(u->e.context, key, (unsigned)strlen(key),
                                                      value, (unsigned)strlen(value)));
}

static tl_status write_functions(void *context, tl_diag *diag)
{
    (void)diag;
    unit *u = context;
    const tl_jit_functions *set = u->set;
    for (int i = 0; i < set->list.count; i++) {
        if (u->modules && u->modules[i] != u->number)
            continue;
        LLVMValueRef function =
            set->write(&u->e, &u->arena, set->list.items[i].subject, set->list.items[i].name);
        /* Some CPUs' own tunings schedule twice, which costs a tenth and gains nothing. */
        add_text_attribute(u, function, "tune-cpu",
                           set->target->has_avx512 ? "x86-64-v4" : set->target->tuning);
        add_text_attribute(u, function, "prefer-vector-width", "512");
        tl_arena_release(&u->arena);
    }
    return TL_OK;
}

static tl_status write_module(unit *u)
{
    const tl_cpu_target *target = u->set->target;
    char *triple = LLVMGetDefaultTargetTriple();
    tl_status status =
        tl_llvm_create_machine(triple, target->name, target->features, &u->machine, &u->diag);
    LLVMDisposeMessage(triple);
    TL_TRY(status);
    LLVMContextRef context = LLVMContextCreate();
    u->e = (tl_emitter){.context = context,
                        .module = LLVMModuleCreateWithNameInContext("tlbench", context),
                        .builder = LLVMCreateBuilderInContext(context),
                        .dtype = u->set->dtype,
                        .has_avx512 = target->has_avx512,
                        .has_bf16_dot = target->has_bf16_dot,
                        .has_min_max = target->has_min_max};
    tl_llvm_set_target(u->e.module, u->machine);
    return tl_arena_guard(&u->arena, write_functions, u, &u->diag);
}

static tl_status optimize_module(unit *u)
{
    TL_TRY(tl_llvm_finish(u->e.module, &u->diag));
    return u->set->passes ? tl_llvm_run_passes(u->e.module, u->set->passes, u->machine, &u->diag)
                          : TL_OK;
}

static void release_module(unit *u)
{
    tl_arena_release(&u->arena);
    if (u->e.context) {
        LLVMDisposeBuilder(u->e.builder);
        LLVMDisposeModule(u->e.module);
        LLVMContextDispose(u->e.context);
    }
    if (u->machine)
        LLVMDisposeTargetMachine(u->machine);
}

static tl_status emit_object(unit *u)
{
    TL_TRY(optimize_module(u));
    char *message = NULL;
    if (!LLVMTargetMachineEmitToMemoryBuffer(u->machine, u->e.module, LLVMObjectFile, &message,
                                             &u->object))
        return TL_OK;
    tl_status status =
        tl_fail(&u->diag, TL_ERR_BACKEND, "LLVM failed to generate code: %s", message);
    LLVMDisposeMessage(message);
    return status;
}

/* The IR stands for the plan, since nothing else of that reaches the code. Writing it takes a small
 * part of the time that compiling does. */
static uint64_t cache_key(const unit *u)
{
    unsigned llvm[3];
    LLVMGetVersion(&llvm[0], &llvm[1], &llvm[2]);
    uint64_t key = tl_digest(0, llvm, sizeof llvm);
    tl_build_id build = tl_build_id_read();
    const char *const texts[] = {TL_VERSION, build.text, u->set->target->name,
                                 u->set->target->features, u->set->passes ? u->set->passes : ""};
    for (int i = 0; i < TL_COUNT(texts); i++)
        key = tl_digest(key, texts[i], strlen(texts[i]));
    LLVMMemoryBufferRef code = LLVMWriteBitcodeToMemoryBuffer(u->e.module);
    key = tl_digest(key, LLVMGetBufferStart(code), LLVMGetBufferSize(code));
    LLVMDisposeMemoryBuffer(code);
    return key;
}

static tl_status make_object(unit *u)
{
    if (tl_cancelled(u->cancel))
        return tl_fail(&u->diag, TL_INTERRUPTED, "interrupted");
    TL_TRY(write_module(u));
    if (!u->set->is_cached)
        return emit_object(u);
    uint64_t key = cache_key(u);
    size_t size;
    char *found = tl_cache_find(key, &size);
    if (found) {
        u->object = LLVMCreateMemoryBufferWithMemoryRangeCopy(found, size, "cached");
        free(found);
        return TL_OK;
    }
    TL_TRY(emit_object(u));
    tl_cache_keep(key, LLVMGetBufferStart(u->object), LLVMGetBufferSize(u->object));
    return TL_OK;
}

static void make_objects(const void *job, tl_tasks *tasks)
{
    unit *units = *(unit *const *)job;
    for (int64_t i; tl_tasks_take(tasks, &i);) {
        units[i].status = make_object(&units[i]);
        release_module(&units[i]);
    }
}

static tl_status link_objects(const tl_jit_functions *set, unit *units, int count,
                              LLVMOrcLLJITRef *jit, tl_diag *diag)
{
    for (int i = 0; i < count; i++)
        if (units[i].status != TL_OK) {
            *diag = units[i].diag;
            return units[i].status;
        }
    TL_TRY(tl_llvm_check(LLVMOrcCreateLLJIT(jit, NULL), "start its JIT", diag));
    for (int i = 0; i < count; i++) {
        LLVMMemoryBufferRef object = units[i].object;
        units[i].object = NULL;
        TL_TRY(tl_llvm_check(
            LLVMOrcLLJITAddObjectFile(*jit, LLVMOrcLLJITGetMainJITDylib(*jit), object), "load code",
            diag));
    }
    for (int i = 0; i < set->list.count; i++) {
        LLVMOrcExecutorAddress address;
        TL_TRY(tl_llvm_check(LLVMOrcLLJITLookup(*jit, &address, set->list.items[i].name),
                             "link code", diag));
        memcpy(set->list.items[i].entry, &address, sizeof address);
    }
    return TL_OK;
}

/* Each goes to the lightest module so far, so that the threads finish together. */
static void deal_functions(const tl_jit_functions *set, unit *units, int count, int *modules)
{
    for (int i = set->list.count - 1; i >= 0; i--) {
        unit *lightest = units;
        for (unit *u = units; u < units + count; u++)
            lightest = u->weight < lightest->weight ? u : lightest;
        modules[i] = lightest->number;
        lightest->weight += FUNCTION_WEIGHT + set->list.items[i].weight;
    }
}

/* A fork waits until no thread is compiling, or the child could inherit one of LLVM's locks held.
 */
static pthread_rwlock_t compiling = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void before_fork(void)
{
    pthread_rwlock_wrlock(&compiling);
}

static void in_parent(void)
{
    pthread_rwlock_unlock(&compiling);
}

static void in_child(void)
{
    compiling = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

/* Later than the cache's, so that a fork takes this lock first, as compiling does. */
static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static void begin_compiling(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_rwlock_rdlock(&compiling);
}

tl_status tl_code_compile(const tl_jit_functions *set, tl_pool *pool, int threads,
                          const atomic_bool *cancel, tl_code **code, tl_diag *diag)
{
    *code = NULL;
    int functions = set->list.count;
    if (functions == 0)
        return TL_OK;
    int count =
        (int)tl_max(tl_min(threads, functions), tl_ceil_div(functions, FUNCTIONS_PER_MODULE));
    TL_TRY(tl_pages_require((size_t)tl_min(threads, count) * MODULE_BYTES, "LLVM", diag));
    unit *units = calloc(1, (size_t)count * sizeof *units + (size_t)functions * sizeof(int));
    if (!units)
        return tl_fail_memory(diag);
    int *modules = (int *)(units + count);
    for (int i = 0; i < count; i++)
        units[i] = (unit){.set = set, .number = i, .modules = modules, .cancel = cancel};
    deal_functions(set, units, count, modules);
    LLVMOrcLLJITRef jit = NULL;
    begin_compiling();
    tl_pool_run(pool, (int)tl_min(threads, count), count, make_objects, (const void *)&units);
    tl_status status = link_objects(set, units, count, &jit, diag);
    pthread_rwlock_unlock(&compiling);
    for (int i = 0; i < count; i++)
        if (units[i].object)
            LLVMDisposeMemoryBuffer(units[i].object);
    free(units);
    *code = (tl_code *)jit;
    return status;
}

void tl_code_destroy(tl_code *code)
{
    LLVMErrorRef error = code ? LLVMOrcDisposeLLJIT((LLVMOrcLLJITRef)code) : NULL;
    if (error)
        LLVMConsumeError(error);
}

tl_status tl_code_print(const tl_jit_functions *set, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    unit u = {.set = set};
    tl_status status = write_module(&u);
    if (status == TL_OK)
        status = optimize_module(&u);
    if (status != TL_OK)
        *diag = u.diag;
    else if (stage == TL_EMIT_ASM)
        status = tl_llvm_print_assembly(u.e.module, u.machine, out, diag);
    else
        tl_llvm_print_ir(u.e.module, out);
    release_module(&u);
    return status;
}
