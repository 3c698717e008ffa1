/* The life of one native call: its arguments in C's form, and its error. */
#ifndef LANCECOMPACT_JNI_CALL_H
#define LANCECOMPACT_JNI_CALL_H

#include <jni.h>

#include "lancecompact.h"

/* Once an exception is pending, each function here returns NULL without calling Java. */
typedef struct {
  JNIEnv *env;
  jclass native;
  struct block *blocks;
  lancecompact_error *error;
} call;

/* These copies last until call_end. null becomes NULL. */
const char *call_text(call *c, jstring text);
const char *const *call_list(call *c, jobjectArray texts);

/* Releases the copies, and throws the error if there is one. */
void call_end(call *c);

jstring call_string(call *c, const char *text);
jobjectArray call_strings(call *c, char *const *texts);
jlongArray call_longs(call *c, const jlong *values, jsize count);

#endif
