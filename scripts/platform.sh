# The names and flags that differ between platforms. Source it; GOOS and GOARCH choose another than this machine's.
case ${GOOS:-$(uname -s)} in
  [Dd]arwin) os=darwin suffix=dylib ;;
  *) os=linux suffix=so ;;
esac
case ${GOARCH:-$(uname -m)} in
  aarch64) arch=arm64 ;;
  x86_64) arch=amd64 ;;
  *) arch=${GOARCH:-$(uname -m)} ;;
esac
library=liblancecompact.$suffix

# Takes a file to write, and reads the names to export. Prints the flags with which a missing one fails the link.
library_flags() {
  if [ $os = darwin ]; then
    sed 's/^/_/' >"$1"
    echo "-Wl,-install_name,@rpath/$library '-Wl,-exported_symbols_list,$1'"
  else
    { echo '{ global:' && sed 's/$/;/' && echo 'local: *; };'; } >"$1"
    echo "-Wl,-soname,$library -Wl,--no-undefined-version '-Wl,--version-script=$1'"
  fi
}

# The JNI library finds the engine in its own folder.
if [ $os = darwin ]; then
  jni_flags=-Wl,-rpath,@loader_path
else
  jni_flags='-s -Wl,-z,defs,-z,now,-rpath,$ORIGIN'
fi
