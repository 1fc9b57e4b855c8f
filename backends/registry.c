#include "backends/registry.h"

#include <cblas.h>
#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>

#include "support/spelling.h"

static const tl_backend *const backends[] = {&tl_backend_cpu, &tl_backend_blas, &tl_backend_cuda,
                                             &tl_backend_reference};

static const struct {
    const char *alias, *name;
} aliases[] = {{"simd", "cpu"}, {"parallel", "cpu"}, {"cublas", "cuda"}, {"gpu", "cuda"}};

const tl_backend *const *tl_backends(int *count)
{
    *count = TL_COUNT(backends);
    return backends;
}

static tl_status find(const char *name, const tl_backend **backend, tl_diag *diag)
{
    tl_suggestion suggestion = {.typed = name};
    for (int i = 0; i < TL_COUNT(aliases); i++) {
        tl_suggestion_offer(&suggestion, aliases[i].name);
        tl_suggestion_offer(&suggestion, aliases[i].alias);
        if (strcmp(name, aliases[i].alias) == 0)
            name = aliases[i].name;
    }
    for (int i = 0; i < TL_COUNT(backends); i++) {
        *backend = backends[i];
        if (strcmp(name, backends[i]->name) == 0)
            return TL_OK;
        tl_suggestion_offer(&suggestion, backends[i]->name);
    }
    tl_diag_set(diag, (tl_span){0}, "unknown back end '%s'", name);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "the back ends are cpu, blas, cuda and reference");
    return TL_ERR_INPUT;
}

tl_status tl_backend_parse(const char *text, const tl_backend **backend, int *device, tl_diag *diag)
{
    char name[64];
    size_t length = strcspn(text, ":");
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    TL_TRY(find(name, backend, diag));
    *device = 0;
    if (text[length] == '\0')
        return TL_OK;
    const char *number = text + length + 1;
    size_t digits = strspn(number, "0123456789");
    if (!(*backend)->is_gpu)
        return tl_fail(diag, TL_ERR_INPUT, "'%s': only a GPU back end takes a device", text);
    if (digits == 0 || digits > 4 || number[digits] != '\0')
        return tl_fail(diag, TL_ERR_INPUT, "'%s': a device is a number, as in cuda:1", text);
    *device = (int)strtol(number, NULL, 10);
    return TL_OK;
}

void tl_backend_versions(tl_library_versions *versions)
{
    unsigned major, minor, patch;
    LLVMGetVersion(&major, &minor, &patch);
    snprintf(versions->llvm, sizeof versions->llvm, "%u.%u.%u", major, minor, patch);
    snprintf(versions->blas, sizeof versions->blas, "%s", openblas_get_config());
    snprintf(versions->blas_kernel, sizeof versions->blas_kernel, "%s", openblas_get_corename());
}
