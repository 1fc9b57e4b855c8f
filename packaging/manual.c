/* tl_write_manual FOLDER: writes them there, while tlbench is being built. */
#include "packaging/manual.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        tl_write_fn *write;
    } files[] = {{"tlbench.1", write_man_page},
                 {"tlbench.bash", write_bash_completion},
                 {"_tlbench", write_zsh_completion}};
    tl_diag diag;
    tl_status status = argc == 2 ? TL_OK : tl_fail(&diag, TL_ERR_INPUT, "give one folder");
    for (int i = 0; i < TL_COUNT(files) && status == TL_OK; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", argv[1], files[i].name);
        status = tl_write_file(path, files[i].write, NULL, &diag);
    }
    if (status != TL_OK)
        fprintf(stderr, "tl_write_manual: %s\n", diag.text);
    return (int)status;
}
