#include "backends/cpu/schedule/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <string.h>

#include "support/arena.h"
#include "support/spelling.h"

#define SSE2 "+sse2"
#define SSE4 SSE2 ",+sse4.2,+popcnt"
#define AVX SSE4 ",+avx"
#define AVX2 SSE4 ",+avx2,+fma,+f16c,+bmi,+bmi2"
#define AVX512 AVX2 ",+avx512f,+avx512vl,+avx512bw,+avx512dq"
#define AVX512_BF16 AVX512 ",+avx512bf16"

/* LLVM's C API cannot tell what a named CPU has. Only what kernels use is listed, so that code for
 * one maker's CPU also runs on another's of the same class. */
static const struct {
    const char *features, *names;
} classes[] = {
    {SSE2, "x86-64 nocona core2 penryn bonnell atom k8 opteron athlon64 amdfam10 barcelona btver1"},
    {SSE4, "x86-64-v2 nehalem corei7 westmere silvermont goldmont goldmont-plus tremont"},
    {AVX, "sandybridge ivybridge btver2 bdver1 bdver2 bdver3"},
    {AVX2, "x86-64-v3 haswell broadwell skylake alderlake raptorlake meteorlake arrowlake "
           "lunarlake pantherlake gracemont sierraforest grandridge clearwaterforest knl knm "
           "bdver4 znver1 znver2 znver3"},
    {AVX512, "x86-64-v4 skylake-avx512 cascadelake cannonlake icelake-client icelake-server "
             "tigerlake rocketlake"},
    {AVX512_BF16, "cooperlake sapphirerapids emeraldrapids graniterapids znver4 znver5"},
};

/* Whether a comma list has the first item of `wanted`. */
static bool has(const char *features, const char *wanted)
{
    size_t length = strcspn(wanted, ",");
    for (const char *item = features; *item; item += *item == ',') {
        size_t item_length = strcspn(item, ",");
        if (item_length == length && strncmp(item, wanted, length) == 0)
            return true;
        item += item_length;
    }
    return false;
}

static bool has_all(const char *features, const char *wanted)
{
    for (; *wanted; wanted += strcspn(wanted, ","), wanted += *wanted == ',')
        if (!has(features, wanted))
            return false;
    return true;
}

static tl_status choose_named(const char *name, tl_cpu_target *target, tl_diag *diag)
{
    if (!has(target->features, SSE2))
        return tl_fail(diag, TL_ERR_INPUT,
                       "--cpu '%s' needs x86-64; without it, code is for this machine's %s", name,
                       target->name);
    tl_suggestion near = {.typed = name};
    char names[TL_COUNT(classes)][256];
    for (int i = 0; i < TL_COUNT(classes); i++) {
        char *rest = names[i];
        snprintf(rest, sizeof names[i], "%s", classes[i].names);
        for (const char *known; (known = strsep(&rest, " "));) {
            tl_suggestion_offer(&near, known);
            if (strcmp(name, known) != 0)
                continue;
            target->runs_here = has_all(target->features, classes[i].features);
            snprintf(target->name, sizeof target->name, "x86-64");
            snprintf(target->tuning, sizeof target->tuning, "%s", name);
            snprintf(target->features, sizeof target->features, "%s", classes[i].features);
            return TL_OK;
        }
    }
    tl_status status = tl_fail(diag, TL_ERR_INPUT, "unknown CPU '%s'", name);
    if (near.best)
        tl_advise(diag, "did you mean '%s'?", near.best);
    else
        tl_advise(diag, "try x86-64-v2 (SSE4), haswell (AVX2) or x86-64-v4 (AVX-512)");
    return status;
}

tl_status tl_cpu_target_find(const char *name, tl_cpu_target *target, tl_diag *diag)
{
    *target = (tl_cpu_target){.core = &tl_x86_core,
                              .runs_here = true,
                              .l1_bytes = 32 << 10,
                              .l2_bytes = 1 << 20,
                              .l3_bytes = 32 << 20};
    char *host = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    snprintf(target->name, sizeof target->name, "%s", host);
    snprintf(target->tuning, sizeof target->tuning, "%s", host);
    snprintf(target->features, sizeof target->features, "%s", features);
    LLVMDisposeMessage(host);
    LLVMDisposeMessage(features);
    if (name && strcmp(name, "native") != 0)
        TL_TRY(choose_named(name, target, diag));

    bool is_arm = has(target->features, "+neon");
    target->has_avx2 = has_all(target->features, AVX2);
    target->has_avx512 = has_all(target->features, AVX512);
    target->has_bf16_dot = has_all(target->features, AVX512_BF16);
    target->has_fma = is_arm || has(target->features, "+fma");
    target->has_f16_casts = is_arm || has(target->features, "+f16c");
    target->has_write_buffers = strncmp(target->tuning, "znver", strlen("znver")) == 0;
    target->has_separate_adders = has("znver3,znver4,znver5", target->tuning) && target->has_avx2;
    target->overlaps_loads = target->has_separate_adders && !target->has_avx512;
    target->has_min_max = is_arm;
    target->has_streaming_stores = has(target->features, SSE2);
    target->vector_bytes = target->has_avx512 ? 64 : has(target->features, "+avx2") ? 32 : 16;
    target->registers = target->has_avx512 || is_arm ? 32 : 16;
    return TL_OK;
}
