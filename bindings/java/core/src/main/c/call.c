#include "call.h"

#include <stdlib.h>
#include <string.h>

struct block {
  struct block *next;
  void *bytes[];
};

static int failed(call *c) { return (*c->env)->ExceptionCheck(c->env); }

static void out_of_memory(call *c) {
  jclass kind = (*c->env)->FindClass(c->env, "java/lang/OutOfMemoryError");
  if (kind) (*c->env)->ThrowNew(c->env, kind, "no room to pass a value to or from lancecompact");
}

/* The memory is zeroed, which ends a string and a list alike. */
static void *allocate(call *c, size_t size) {
  struct block *block = calloc(1, sizeof *block + size);
  if (!block) {
    out_of_memory(c);
    return NULL;
  }
  block->next = c->blocks;
  c->blocks = block;
  return block->bytes;
}

static jobject ask_java(call *c, const char *name, const char *signature, ...) {
  if (failed(c)) return NULL;
  jmethodID method = (*c->env)->GetStaticMethodID(c->env, c->native, name, signature);
  if (!method) return NULL;
  va_list arguments;
  va_start(arguments, signature);
  jobject answer = (*c->env)->CallStaticObjectMethodV(c->env, c->native, method, arguments);
  va_end(arguments);
  return failed(c) ? NULL : answer;
}

/* Java does the encoding, since JNI's own "UTF" is not UTF-8 outside the Basic Multilingual Plane. */
const char *call_text(call *c, jstring text) {
  jbyteArray bytes = text ? ask_java(c, "encode", "(Ljava/lang/String;)[B", text) : NULL;
  if (!bytes) return NULL;
  jsize size = (*c->env)->GetArrayLength(c->env, bytes);
  jbyte *copy = allocate(c, (size_t)size + 1);
  if (copy) (*c->env)->GetByteArrayRegion(c->env, bytes, 0, size, copy);
  (*c->env)->DeleteLocalRef(c->env, bytes);
  return (const char *)copy;
}

const char *const *call_list(call *c, jobjectArray texts) {
  if (!texts || failed(c)) return NULL;
  jsize count = (*c->env)->GetArrayLength(c->env, texts);
  const char **list = allocate(c, ((size_t)count + 1) * sizeof *list);
  for (jsize i = 0; i < count && !failed(c); i++) {
    jstring text = (*c->env)->GetObjectArrayElement(c->env, texts, i);
    list[i] = call_text(c, text);
    (*c->env)->DeleteLocalRef(c->env, text);
  }
  return list;
}

void call_end(call *c) {
  for (struct block *next; c->blocks; c->blocks = next) {
    next = c->blocks->next;
    free(c->blocks);
  }
  if (!c->error) return;
  char *details = NULL;
  lancecompact_error_details(c->error, &details, NULL);
  ask_java(c, "fail", "(Ljava/lang/String;)Ljava/lang/Object;", call_string(c, details));
  lancecompact_free(details);
  lancecompact_error_free(c->error);
}

jstring call_string(call *c, const char *text) {
  if (!text || failed(c)) return NULL;
  size_t size = strlen(text);
  if (size > INT32_MAX) {
    out_of_memory(c);
    return NULL;
  }
  jbyteArray bytes = (*c->env)->NewByteArray(c->env, (jsize)size);
  if (!bytes) return NULL;
  (*c->env)->SetByteArrayRegion(c->env, bytes, 0, (jsize)size, (const jbyte *)text);
  jstring decoded = ask_java(c, "decode", "([B)Ljava/lang/String;", bytes);
  (*c->env)->DeleteLocalRef(c->env, bytes);
  return decoded;
}

jobjectArray call_strings(call *c, char *const *texts) {
  if (!texts || failed(c)) return NULL;
  jsize count = 0;
  while (texts[count]) count++;
  jclass kind = (*c->env)->FindClass(c->env, "java/lang/String");
  jobjectArray array = kind ? (*c->env)->NewObjectArray(c->env, count, kind, NULL) : NULL;
  for (jsize i = 0; array && i < count; i++) {
    jstring text = call_string(c, texts[i]);
    if (!text) return NULL;
    (*c->env)->SetObjectArrayElement(c->env, array, i, text);
    (*c->env)->DeleteLocalRef(c->env, text);
  }
  return array;
}

jlongArray call_longs(call *c, const jlong *values, jsize count) {
  jlongArray array = failed(c) ? NULL : (*c->env)->NewLongArray(c->env, count);
  if (array) (*c->env)->SetLongArrayRegion(c->env, array, 0, count, values);
  return array;
}
