#!/bin/sh
# Usage: build-native.sh JAVA_HOME WORK CLASSES [PREBUILT]. Maven runs it, with javac's JNI header in WORK.
# Puts the engine and the JNI library in the platform's folder under CLASSES. The engine is built here, or taken from the
# folder PREBUILT. That may instead have a folder for each platform, such as linux-arm64, with its C compiler as cc.
set -eu
java_home=$1 work=$2 classes=$3 prebuilt=${4:-}
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..

# Takes the folder of an engine, and a C compiler.
add() {
  . "$root/scripts/platform.sh"
  out=$classes/org/lancecompact/internal/$os-$arch
  mkdir -p "$out" "$classes/META-INF/licenses"
  cp "$1/$library" "$out"
  cp "$1/THIRD_PARTY_NOTICES.txt" "$classes/META-INF/licenses"
  "$2" -std=c99 -O2 -Wall -Wextra -Wmissing-prototypes -Werror -Wno-unused-parameter -shared -fPIC -fvisibility=hidden \
    -I"$java_home/include" -I"$java_home/include/$os" -I"$root/include" -I"$work" "$here"/src/main/c/*.c \
    -L"$out" -llancecompact $jni_flags -o "$out/liblancecompact_jni.$suffix"
}

if [ -z "$prebuilt" ]; then
  "$root/scripts/build.sh" "$work" library
  add "$work" "${CC:-cc}"
elif [ -e "$prebuilt/THIRD_PARTY_NOTICES.txt" ]; then
  add "$prebuilt" "${CC:-cc}"
else
  for folder in "$prebuilt"/linux-*; do
    GOOS=linux GOARCH=${folder##*-}
    add "$folder" "$folder/cc"
  done
fi
