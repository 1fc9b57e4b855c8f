/* In the manual, each block tagged `sh` must run, and each one tagged `tl` must compile. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "tests/harness/command.h"
#include "tests/harness/programs.h"

static int blocks_tried;

/* Each block gets an empty folder, but for examples/, and an empty history. */
static void try_block(const char *page, int line, bool is_script, const char *text)
{
    write_scratch_file("block", text);
    command_result result =
        run_shell("mkdir %d && cd $_ && ln -s ../examples . && export XDG_DATA_HOME=$PWD/.data"
                  " && %s ../block",
                  ++blocks_tried, is_script ? "bash -e -o pipefail" : "tlbench explain --emit tl");
    check_status(result, 0, page, line);
}

static void try_page(const char *page)
{
    char *text = read_program(page), *block = NULL;
    bool is_script = false, is_tried = false;
    int number = 1, first = 0;
    for (char *line = text, *next; *line; line = next, number++) {
        next = line + strcspn(line, "\n");
        next += *next != '\0';
        char *fence = line + strspn(line, " ");
        if (strncmp(fence, "```", 3) != 0)
            continue;
        if (block) {
            *line = '\0';
            if (is_tried)
                try_block(page, first, is_script, block);
            block = NULL;
        } else {
            is_script = strncmp(fence, "```sh\n", 6) == 0;
            is_tried = is_script || strncmp(fence, "```tl\n", 6) == 0;
            block = next;
            first = number;
        }
    }
    CHECK(!block);
    free(text);
}

static void the_examples_work(void)
{
    glob_t pages;
    REQUIRE(glob("{README.md,docs/*.md}", GLOB_BRACE, NULL, &pages) == 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        try_page(pages.gl_pathv[i]);
    globfree(&pages);
    CHECK(blocks_tried > 0);
}

static void the_manual_names_every_flag(void)
{
    command_result flags =
        run_shell("tlbench --help | grep -oE '^  (-., |    )--[a-z-]+' | cut -c7-");
    char *manual = read_program("docs/command.md");
    CHECK_CONTAINS(flags.out, "--iterations\n");
    for (const char *flag = flags.out; *flag; flag += strcspn(flag, "\n") + 1)
        if (!memmem(manual, strlen(manual), flag, strcspn(flag, "\n")))
            FAIL("docs/command.md lacks %.*s", (int)strcspn(flag, "\n"), flag);
    free(manual);
}

static void each_pass_has_an_example_that_needs_it(void)
{
    command_result passes = run_shell("tlbench passes --json");
    const json_t *list = json_at(passes.json, "passes");
    CHECK(json_array_size(list) > 0);
    for (size_t i = 0; i < json_array_size(list); i++)
        CHECK_STATUS(run_shell("set -e; pass=%s; show() { tlbench explain examples/passes/$pass.tl "
                               "--emit graph --passes $1; }; "
                               "with=$(show standard); without=$(show standard,-$pass); [[ $with "
                               "!= \"$without\" ]]",
                               text_at(json_array_get(list, i), "name")),
                     0);
}

TEST_MAIN(TEST(the_examples_work), TEST(each_pass_has_an_example_that_needs_it),
          TEST(the_manual_names_every_flag))
