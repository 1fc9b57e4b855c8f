/* Shares functions among the threads that compile them, and loads their code. */
#include "backends/cpu/runtime/jit.h"

#include <errno.h>
#include <llvm-c/LLJIT.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backends/codegen/machine.h"
#include "backends/cpu/runtime/unit.h"
#include "backends/cpu/x86/assemble.h"
#include "support/clock.h"
#include "support/integer.h"
#include "support/pages.h"

/* Modules this small keep a long compilation able to stop. */
enum { FUNCTIONS_PER_MODULE = 16 };

enum { FUNCTION_WEIGHT = 40 };    /* an empty one compiles as slowly as that many instructions */
enum { MODULE_BYTES = 16 << 20 }; /* ample for compiling one */

struct tl_code {
    char *pages; /* of what was assembled */
    size_t page_bytes;
    LLVMOrcLLJITRef jit; /* of what LLVM compiled */
};

typedef struct {
    tl_jit_unit unit;
    double weight;
    const atomic_bool *cancel;
    tl_status status;
    tl_diag diag;
} share;

static void compile_shares(const void *job, tl_tasks *tasks)
{
    share *shares = *(share *const *)job;
    for (int64_t i; tl_tasks_take(tasks, &i);) {
        share *s = &shares[i];
        s->status = tl_cancelled(s->cancel) ? tl_fail(&s->diag, TL_INTERRUPTED, "interrupted")
                                            : tl_jit_unit_compile(&s->unit, &s->diag);
    }
}

static size_t room_for_assembled(const tl_jit_unit *unit)
{
    return (size_t)tl_round_up(unit->product[0], X86_CODE_ALIGNMENT);
}

static tl_status load_object(tl_code *code, const tl_jit_unit *unit, tl_diag *diag)
{
    const char *object = tl_jit_unit_assembled(unit) + unit->product[0];
    size_t size = unit->product_bytes - (size_t)(object - (const char *)unit->product);
    if (size == 0)
        return TL_OK;
    if (!code->jit)
        TL_TRY(tl_llvm_check(LLVMOrcCreateLLJIT(&code->jit, NULL), "start its JIT", diag));
    return tl_llvm_check(
        LLVMOrcLLJITAddObjectFile(code->jit, LLVMOrcLLJITGetMainJITDylib(code->jit),
                                  LLVMCreateMemoryBufferWithMemoryRangeCopy(object, size, "")),
        "load code", diag);
}

/* What it assembled goes that far into the pages. */
static tl_status load_unit(tl_code *code, const tl_jit_unit *unit, size_t at, tl_diag *diag)
{
    if (code->pages)
        memcpy(code->pages + at, tl_jit_unit_assembled(unit), (size_t)unit->product[0]);
    TL_TRY(load_object(code, unit, diag));
    for (int i = 0; i < unit->count; i++) {
        const tl_jit_function *function = &unit->set->list.items[unit->members[i]];
        LLVMOrcExecutorAddress address = (uintptr_t)code->pages + at + (size_t)unit->product[1 + i];
        if (unit->product[1 + i] < 0)
            TL_TRY(tl_llvm_check(LLVMOrcLLJITLookup(code->jit, &address, function->name),
                                 "link code", diag));
        memcpy(function->entry, &address, sizeof address);
    }
    return TL_OK;
}

static tl_status load(tl_code *code, const share *shares, int count, tl_diag *diag)
{
    for (int i = 0; i < count; i++) {
        if (shares[i].status != TL_OK) {
            *diag = shares[i].diag;
            return shares[i].status;
        }
        code->page_bytes += room_for_assembled(&shares[i].unit);
    }
    void *pages = code->page_bytes ? mmap(NULL, code->page_bytes, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                   : NULL;
    if (pages == MAP_FAILED)
        return tl_fail_memory(diag);
    code->pages = pages;
    size_t at = 0;
    for (int i = 0; i < count; at += room_for_assembled(&shares[i++].unit))
        TL_TRY(load_unit(code, &shares[i].unit, at, diag));
    if (pages && mprotect(pages, code->page_bytes, PROT_READ | PROT_EXEC) != 0)
        return tl_fail(diag, TL_ERR_BACKEND, "cannot make the code executable: %s",
                       strerror(errno));
    return TL_OK;
}

/* Each goes to the lightest share so far, so that the threads finish together. `room` holds two
 * numbers for each function. */
static void deal_functions(const tl_jit_functions *set, share *shares, int count, int *room)
{
    int *owners = room + set->list.count;
    for (int i = set->list.count - 1; i >= 0; i--) {
        for (int other = 0; other < count; other++)
            owners[i] = shares[other].weight < shares[owners[i]].weight ? other : owners[i];
        shares[owners[i]].weight += FUNCTION_WEIGHT + set->list.items[i].weight;
    }
    for (int owner = 0; owner < count; room += shares[owner++].unit.count) {
        shares[owner].unit = (tl_jit_unit){.set = set, .members = room};
        for (int i = 0; i < set->list.count; i++)
            if (owners[i] == owner)
                room[shares[owner].unit.count++] = i;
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
    share *shares = calloc(1, (size_t)count * sizeof *shares + 2 * (size_t)functions * sizeof(int));
    *code = shares ? calloc(1, sizeof **code) : NULL;
    if (!*code) {
        free(shares);
        return tl_fail_memory(diag);
    }
    for (int i = 0; i < count; i++)
        shares[i].cancel = cancel;
    deal_functions(set, shares, count, (int *)(shares + count));
    begin_compiling();
    tl_pool_run(pool, threads, count, compile_shares, (const void *)&shares);
    tl_status status = load(*code, shares, count, diag);
    pthread_rwlock_unlock(&compiling);
    for (int i = 0; i < count; i++)
        free(shares[i].unit.product);
    free(shares);
    return status;
}

void tl_code_destroy(tl_code *code)
{
    if (!code)
        return;
    LLVMErrorRef error = code->jit ? LLVMOrcDisposeLLJIT(code->jit) : NULL;
    if (error)
        LLVMConsumeError(error);
    if (code->pages)
        munmap(code->pages, code->page_bytes);
    free(code);
}
