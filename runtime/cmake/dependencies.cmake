# Finds the libraries that nestrt cannot be built without. One error names all that are missing.

set(nesti_missing "")
macro(nesti_require variable what debian fedora conda)
  if(NOT ${variable})
    list(APPEND nesti_missing "${what}")
    string(APPEND nesti_debian_packages " ${debian}")
    string(APPEND nesti_fedora_packages " ${fedora}")
    string(APPEND nesti_conda_packages " ${conda}")
  endif()
endmacro()

# Of these two, only the headers are used.
find_path(NESTRT_XXHASH_INCLUDE_DIR xxhash.h)
nesti_require(NESTRT_XXHASH_INCLUDE_DIR xxHash libxxhash-dev xxhash-devel xxhash)
find_path(NESTRT_HIGHWAY_INCLUDE_DIR hwy/contrib/sort/vqsort-inl.h)
nesti_require(NESTRT_HIGHWAY_INCLUDE_DIR Highway libhwy-dev highway-devel libhwy)

# ops/cpu/words.cc calls inner functions of vqsort that early releases often changed. Recent releases
# keep their version in another file, and so pass.
if(EXISTS "${NESTRT_HIGHWAY_INCLUDE_DIR}/hwy/highway.h")
  file(STRINGS "${NESTRT_HIGHWAY_INCLUDE_DIR}/hwy/highway.h" nesti_highway_version
    REGEX "^#define HWY_(MAJOR|MINOR|PATCH) ")
  list(TRANSFORM nesti_highway_version REPLACE "[^0-9]" "")
  list(JOIN nesti_highway_version . nesti_highway_version)
  if(nesti_highway_version AND nesti_highway_version VERSION_LESS 1.0.3)
    message(FATAL_ERROR "nestrt needs Highway 1.0.3 or later, and ${NESTRT_HIGHWAY_INCLUDE_DIR} has "
      "${nesti_highway_version}. Set NESTRT_HIGHWAY_INCLUDE_DIR to the headers of a later one.")
  endif()
endif()

if(NESTRT_SAMPLES) # For nest-rank.
  find_path(NESTRT_FAST_FLOAT_INCLUDE fast_float/fast_float.h)
  nesti_require(NESTRT_FAST_FLOAT_INCLUDE fast_float libfast-float-dev fast_float-devel fast_float)
  find_path(NESTRT_UTF8PROC_INCLUDE utf8proc.h)
  # With the archive, what is installed still runs once the build's packages are gone.
  find_library(NESTRT_UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc NAMES_PER_DIR)
  if(NESTRT_UTF8PROC_INCLUDE AND NESTRT_UTF8PROC_LIBRARY)
    set(nesti_has_utf8proc ON)
  endif()
  nesti_require(nesti_has_utf8proc utf8proc libutf8proc-dev utf8proc-devel libutf8proc)
endif()

if(nesti_missing)
  list(JOIN nesti_missing ", " nesti_missing)
  message(FATAL_ERROR "nestrt needs libraries that were not found: ${nesti_missing}. Install them, "
    "or add their prefix to CMAKE_PREFIX_PATH.\n"
    "  Debian, Ubuntu: apt install${nesti_debian_packages}\n"
    "  Fedora:         dnf install${nesti_fedora_packages}\n"
    "  conda:          conda install -c conda-forge${nesti_conda_packages}\n")
endif()
