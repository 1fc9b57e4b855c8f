/* The man page and the completions, from the tables of commands and options. */
#pragma once

#include "cli/help.h"

tl_write_fn write_man_page, write_bash_completion, write_zsh_completion;
