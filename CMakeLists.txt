cmake_minimum_required(VERSION 4.0)
project(envship VERSION 0.1.0 LANGUAGES CXX)

set(ENVSHIP_TOOLCHAIN "" CACHE PATH "The conda prefix with the libraries and programs that ./dev installed")
set(ENVSHIP_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
set(ENVSHIP_ZSTD_SOURCE "" CACHE FILEPATH "zstd as one C file, when cross-compiling the launcher")
# The build tree has the wheel's layout, so the command finds its helpers in the same way in both.
set(ENVSHIP_HELPERS ${CMAKE_BINARY_DIR}/lib/envship CACHE PATH "Where the launcher and the helper programs go")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

include_directories(src ${CMAKE_BINARY_DIR}/embedded)
include_directories(SYSTEM ${ENVSHIP_TOOLCHAIN}/include)
add_compile_definitions(OPENSSL_SUPPRESS_DEPRECATED ENVSHIP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wshadow=local;-Wno-dangling-reference>")
add_link_options(-pthread -Wl,--gc-sections -Wl,--as-needed)
if(ENVSHIP_SANITIZE)
  add_compile_options(-fsanitize=${ENVSHIP_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${ENVSHIP_SANITIZE})
endif()

# Scripts, tables and pages under src/ are compiled in: "x.py.inc" is x.py as a string literal.
file(GLOB_RECURSE embedded RELATIVE ${CMAKE_SOURCE_DIR}/src CONFIGURE_DEPENDS src/*.*)
list(FILTER embedded INCLUDE REGEX "\\.(py|sh|toml|json|html|css|js)$")
foreach(file ${embedded})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/${file})
  file(READ src/${file} text)
  file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endforeach()

# One library for each folder under src/. What it links is all that it may include.
function(module name)
  file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  # Most of the compiling is the same templates in every file, so files are compiled in groups: three times faster.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endfunction()

# Each of these has a large header-only library to itself, or a part of glibc that the launcher must not link.
set_source_files_properties(src/base/glob.cpp src/cli/command.cpp src/environment/documents.cpp src/server/http.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(CMAKE_CROSSCOMPILING)
  enable_language(C)
  add_library(static-zstd STATIC ${ENVSHIP_ZSTD_SOURCE})
  target_compile_options(static-zstd PRIVATE -O3 -w)
  add_library(static-sha256 STATIC src/launcher/aarch64/sha256.cpp)
  target_compile_options(static-sha256 PRIVATE -march=armv8-a+sha2)
else()
  link_directories(${ENVSHIP_TOOLCHAIN}/lib)
  add_library(static-zstd INTERFACE)
  target_link_libraries(static-zstd INTERFACE ${ENVSHIP_TOOLCHAIN}/lib/libzstd.a)
  add_library(static-sha256 INTERFACE)
  target_link_libraries(static-sha256 INTERFACE ${ENVSHIP_TOOLCHAIN}/lib/libcrypto.a dl)
endif()

module(base)
module(bundle base static-zstd)
module(launcher bundle)

add_executable(envship-launcher src/launcher/main.cpp)
target_link_libraries(envship-launcher PRIVATE launcher bundle base static-sha256)
target_link_options(envship-launcher PRIVATE -static -s)
set_target_properties(envship-launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ENVSHIP_HELPERS}/bin
                      OUTPUT_NAME launcher-${CMAKE_SYSTEM_PROCESSOR} SKIP_BUILD_RPATH ON)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

module(environment bundle crypto iconv)
module(net environment curl)
module(source net archive simdjson yaml-cpp)
module(output environment archive isal z)
module(store net)
module(spark net yaml-cpp)
module(image output net)
module(check source spark)
module(steps check image store)
module(server source spark sqlite3 ssl)
module(cli steps server)

add_executable(envship src/cli/main.cpp)
target_link_libraries(envship PRIVATE cli)
set_target_properties(envship PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/envship/lib")

file(MAKE_DIRECTORY ${ENVSHIP_HELPERS}/bin ${ENVSHIP_HELPERS}/share)
foreach(link bin/uv bin/micromamba bin/patchelf lib share/terminfo share/zoneinfo)
  file(CREATE_LINK ${ENVSHIP_TOOLCHAIN}/${link} ${ENVSHIP_HELPERS}/${link} SYMBOLIC)
endforeach()
file(CREATE_LINK ${ENVSHIP_TOOLCHAIN}/ssl/cacert.pem ${ENVSHIP_HELPERS}/share/cacert.pem SYMBOLIC)
file(CREATE_LINK ${CMAKE_SOURCE_DIR}/python ${ENVSHIP_HELPERS}/python SYMBOLIC)
