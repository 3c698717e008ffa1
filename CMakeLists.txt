cmake_minimum_required(VERSION 3.16)

set(version_file "${CMAKE_CURRENT_SOURCE_DIR}/core/doc.go")
file(STRINGS "${version_file}" version REGEX "^const Version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(lancecompact VERSION "${version}" DESCRIPTION "Fast maintenance for Lance tables" LANGUAGES C)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${version_file}")

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_program(GO_EXECUTABLE go)
if(NOT GO_EXECUTABLE)
  message(FATAL_ERROR "Building lancecompact needs Go: put it on the PATH, or set GO_EXECUTABLE")
endif()

# This runs on every build, and Go decides what is out of date.
set(built "${PROJECT_BINARY_DIR}/go")
add_custom_target(lancecompact_go ALL
  COMMAND "${CMAKE_COMMAND}" -E env "GO=${GO_EXECUTABLE}" sh "${PROJECT_SOURCE_DIR}/scripts/build.sh" "${built}"
  BYPRODUCTS "${built}/liblancecompact${CMAKE_SHARED_LIBRARY_SUFFIX}" "${built}/lancecompact"
  VERBATIM)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/lancecompact")
configure_package_config_file(cmake/lancecompactConfig.cmake.in lancecompactConfig.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
# The C interface only ever grows.
write_basic_package_version_file(lancecompactConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/lancecompact.pc.in lancecompact.pc @ONLY)

install(FILES "${built}/THIRD_PARTY_NOTICES.txt" DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(FILES include/lancecompact.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(PROGRAMS "${built}/liblancecompact${CMAKE_SHARED_LIBRARY_SUFFIX}" DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(PROGRAMS "${built}/lancecompact" DESTINATION "${CMAKE_INSTALL_BINDIR}")
install(FILES "${PROJECT_BINARY_DIR}/lancecompact.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES "${PROJECT_BINARY_DIR}/lancecompactConfig.cmake" "${PROJECT_BINARY_DIR}/lancecompactConfigVersion.cmake"
  DESTINATION "${package_dir}")
