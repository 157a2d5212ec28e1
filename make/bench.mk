# make bench [ARGUMENTS=basics]. Python peers that are not installed are skipped.
.PHONY: bench-build
bench-build:
	@scripts/packages build drivers bench
	@set -e; for lua in $(INTERPRETERS); do $(MAKE) --no-print-directory LUA=$$lua; done
	@$(MAKE) --no-print-directory $(patsubst bench/%.c,$(BUILD_ROOT)/%,$(wildcard bench/peers/*.c))

bench: bench-build
	$(WITH_LUA) bench/run.lua $(or $(ARGUMENTS),$(basename $(notdir $(wildcard bench/suites/*.lua))))

$(BUILD_ROOT)/peers/plain_cl: bench/peers/plain_cl.c $(OS_SOURCES) bench/peers/plain.h
	@mkdir -p $(@D)
	@$(CC) $(C_FLAGS) $(CFLAGS) $(filter %.c,$^) -lOpenCL -ldl -o $@

$(BUILD_ROOT)/peers/plain_gl: bench/peers/plain_gl.c src/gl/platform.c src/gl/egl.c src/gl/glx.c $(OS_SOURCES) bench/peers/plain.h
	@mkdir -p $(@D)
	@$(CC) $(C_FLAGS) $(CFLAGS) $(filter %.c,$^) -lepoxy -ldl -o $@
