#!/bin/sh
# Usage: build-native.sh JAVA_HOME WORK OUT [PREBUILT]. Maven runs it, with javac's JNI header in WORK.
# Puts liblancecompact.so, built here or taken from the folder PREBUILT, and the JNI library in OUT.
set -eu
java_home=$1 work=$2 out=$3 prebuilt=${4:-}
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..

if [ -z "$prebuilt" ]; then
  "$root/scripts/build.sh" "$work"
fi
mkdir -p "$out"
cp "${prebuilt:-$work}/liblancecompact.so" "$out"

"${CC:-cc}" -std=c99 -O2 -Wall -Wextra -Wmissing-prototypes -Werror -Wno-unused-parameter \
  -shared -fPIC -fvisibility=hidden -s \
  -I"$java_home/include" -I"$java_home/include/linux" -I"$root/include" -I"$work" "$here"/src/main/c/*.c \
  -L"$out" -llancecompact -Wl,-z,defs,-z,now,-rpath,'$ORIGIN' -o "$out/liblancecompact_jni.so"
