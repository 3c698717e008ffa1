/* cgo cannot spell const, so the exports use these names. The C compiler then sees each export beside its
 * declaration in the public header, and refuses any that differs.
 *
 * lancecompact.h in this folder is a link to that header: Go rebuilds a package only when its own files change. */
#ifndef LANCECOMPACT_EXPORTS_H
#define LANCECOMPACT_EXPORTS_H

#include <stdlib.h>

#include "lancecompact.h"

typedef const char const_char;
typedef const char *const const_string;
typedef const lancecompact_error const_error;
typedef const lancecompact_job const_job;
typedef const lancecompact_dataset const_dataset;
typedef const lancecompact_open_options const_open_options;
typedef const lancecompact_namespace const_namespace;
typedef const lancecompact_namespace_options const_namespace_options;
typedef const lancecompact_root const_root;

#endif
