# The suite under harsher conditions. Each takes ARGUMENTS, as `make check` does.
SANITIZED := $(BUILD_ROOT)/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CHECK := $(MAKE) --no-print-directory check
# Extensions newer than OpenGL 4.3 that the library could lean on, and that Mesa can turn off.
NEWER_GL := buffer_storage clear_texture gl_spirv gpu_shader_int64 query_buffer_object enhanced_layouts \
  shader_ballot shader_group_vote

.PHONY: sanitize test-address test-collector test-oclgrind test-gl43 soak

sanitize: test-address test-collector test-oclgrind

# AddressSanitizer, UBSan and LeakSanitizer. They hold freed memory back, so memory is not flat there.
# LLVM sets a signal stack of its own, and GCC 12's runtime misreads glibc's thread-local storage.
test-address: export ASAN_OPTIONS = allocator_may_return_null=1:use_sigaltstack=0:intercept_tls_get_addr=0
test-address: export LSAN_OPTIONS = print_suppressions=0:suppressions='$(CURDIR)/spec/support/driver-leaks.txt'
test-address: export UBSAN_OPTIONS = print_stacktrace=1
test-address:
	@scripts/packages build drivers test sanitize
	@$(MAKE) --no-print-directory $(INTERPRETERS:%=$(SANITIZED)/bin/%)
	PATH="$(abspath $(SANITIZED))/bin:$$PATH" $(CHECK) BUILD_ROOT=$(SANITIZED) CFLAGS="-O1 -g $(SANITIZERS)" \
	  ARGUMENTS="--exclude-tags=memory $(ARGUMENTS)"

# An interpreter that loads the sanitizer itself: LD_PRELOAD would also reach every program that a spec starts.
# The sanitizer must find the C++ library at once, since drivers throw.
$(SANITIZED)/bin/%:
	@mkdir -p $(@D)
	patchelf --add-needed libstdc++.so.6 --output $@ "$$(command -v $*)"
	patchelf --add-needed "$$($(CC) -print-file-name=libasan.so)" $@

test-collector:
	@scripts/packages build drivers test
	SPEC_EAGER_COLLECTOR=1 $(CHECK) ARGUMENTS="--exclude-tags=memory $(ARGUMENTS)"

# The library's own kernels, under Oclgrind's checks for races and bounds.
test-oclgrind: all
	@scripts/packages drivers test sanitize
	@rm -f $(BUILD_ROOT)/oclgrind.log
	BUILD_ROOT=$(BUILD_ROOT) oclgrind --data-races --check-api --log $(BUILD_ROOT)/oclgrind.log \
	  scripts/with $(LUA) spec/reliability/own_kernels.lua
	@if [ -s $(BUILD_ROOT)/oclgrind.log ]; then head -n 60 $(BUILD_ROOT)/oclgrind.log; exit 1; fi

# A caller's own context is not the library's to limit, and those specs use newer calls to set one up.
test-gl43:
	@scripts/packages build drivers test
	MESA_GL_VERSION_OVERRIDE=4.3 MESA_GLSL_VERSION_OVERRIDE=430 \
	  MESA_EXTENSION_OVERRIDE="$(NEWER_GL:%=-GL_ARB_%) -GL_KHR_robustness" \
	  $(CHECK) ARGUMENTS="--filter='on gl' --filter-out='caller' --exclude-tags=memory $(ARGUMENTS)"

# A million fuzzed calls, a million dispatches, 100,000 cycles, and a buffer above 4 GiB.
soak:
	@scripts/packages build drivers test
	SPEC_SCALE=1 $(CHECK) ARGUMENTS="$(or $(ARGUMENTS),spec/reliability)"
