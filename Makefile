# `make demo` and `make test` install what they need. Add LUA=luajit for LuaJIT.
LUA ?= lua5.4
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
BUILD_ROOT ?= build

INTERPRETERS := lua5.4 luajit
LUA_VERSION := $(if $(findstring luajit,$(LUA)),5.1,5.4)
LUA_PACKAGE := $(if $(findstring luajit,$(LUA)),luajit,lua5.4)
BUILD := $(BUILD_ROOT)/$(LUA_PACKAGE)
WITH_LUA := BUILD_ROOT=$(BUILD_ROOT) scripts/with $(LUA)
ARGUMENTS ?=

# Programs and games need these modules. Only the REPL needs editline.
MODULES := core cl gl png window
INSTALLED_MODULES = $(MODULES) editline
OS_SOURCES := $(wildcard src/os/*.c)
core_SOURCES := $(wildcard src/core/*.c src/binding/*.c)
cl_SOURCES := $(wildcard src/cl/*.c)
gl_SOURCES := $(wildcard src/gl/*.c)
png_SOURCES := $(wildcard src/png/*.c)
window_SOURCES := $(wildcard src/window/*.c)
editline_SOURCES := $(wildcard src/editline/*.c)
core_LIBRARIES := -lm
cl_LIBRARIES := -lOpenCL
gl_LIBRARIES := -lepoxy
png_LIBRARIES := -lspng -lz
window_LIBRARIES := -lglfw
editline_LIBRARIES := -ledit
DOUBLES := $(basename $(notdir $(wildcard spec/doubles/*.c)))
LUA_FLAGS = $(shell pkg-config --cflags $(LUA_PACKAGE))

# What differs on each system. make/ports.mk builds for one from another.
SYSTEM := $(if $(filter Windows_NT,$(OS)),windows,linux)
include make/systems/$(SYSTEM).mk

C_FILES := $(wildcard src/*/*.[ch] bench/*.[ch] bench/*/*.[ch] spec/*/*.[ch])
C_FLAGS = -std=c11 -D_DEFAULT_SOURCE -Wall -Wextra $(LUA_FLAGS) $(CPPFLAGS)

.PHONY: all modules doubles demo test test-long check repl install bench lint format clean

all:
	@scripts/packages build
	@$(MAKE) --no-print-directory -j$$(nproc) modules

modules: $(INSTALLED_MODULES:%=$(BUILD)/computeshader/%.$(EXTENSION))
	@:

$(BUILD)/objects/%.o: src/%.c
	@mkdir -p $(@D)
	@$(CC) $(C_FLAGS) $(CFLAGS) $(SYSTEM_FLAGS) -MMD -MP -c $< -o $@

define module
$(BUILD)/computeshader/$(1).$(EXTENSION): $(patsubst src/%.c,$(BUILD)/objects/%.o,$($(1)_SOURCES) $(OS_SOURCES))
	@mkdir -p $$(@D)
	@echo "linking $$@"
	@$$(CC) $$(CFLAGS) $$(LDFLAGS) -shared $$^ $($(1)_LIBRARIES) $$(SYSTEM_LIBRARIES) -o $$@
endef
$(foreach name,$(INSTALLED_MODULES),$(eval $(call module,$(name))))
-include $(wildcard $(BUILD)/objects/*/*.d)

demo: all
	@scripts/packages drivers
	$(WITH_LUA) examples/matrix-multiply.lua
	$(WITH_LUA) examples/generate-cave.lua

# These two run every spec between them, on both interpreters.
test: SELECTION := --exclude-tags=long
test-long: SELECTION := --tags=long
test test-long:
	@scripts/packages build drivers test
	@set -e; for lua in $(INTERPRETERS); do $(MAKE) --no-print-directory check LUA=$$lua ARGUMENTS=$(SELECTION); done

# The specs on one interpreter, a file on each core: make check LUA=luajit ARGUMENTS=spec/memory/buffer_spec.lua
check: all
	@$(MAKE) --no-print-directory doubles
	$(WITH_LUA) spec/support/parallel.lua $(ARGUMENTS)

doubles: $(DOUBLES:%=$(BUILD)/doubles/%.$(EXTENSION))
	@:

$(BUILD)/doubles/%.$(EXTENSION): spec/doubles/%.c
	@mkdir -p $(@D)
	@$(CC) $(C_FLAGS) $(CFLAGS) $(SYSTEM_FLAGS) -shared $< $(SYSTEM_LIBRARIES) $(DOUBLE_LIBRARIES) -o $@

repl: all
	@scripts/packages drivers
	@exec env $(WITH_LUA) bin/computeshader

install: all
	mkdir -p "$(DESTDIR)$(PREFIX)/share/lua/$(LUA_VERSION)" "$(DESTDIR)$(PREFIX)/lib/lua/$(LUA_VERSION)/computeshader"
	cp -R lua/computeshader "$(DESTDIR)$(PREFIX)/share/lua/$(LUA_VERSION)"
	install $(INSTALLED_MODULES:%=$(BUILD)/computeshader/%.$(EXTENSION)) "$(DESTDIR)$(PREFIX)/lib/lua/$(LUA_VERSION)/computeshader"
	@$(MAKE) --no-print-directory install-command

lint:
	@scripts/packages build lint
	@C_FLAGS="$(C_FLAGS)" scripts/lint $(C_FILES)

format:
	@scripts/packages lint
	@scripts/lint --format $(C_FILES)

clean:
	rm -rf build

-include $(wildcard make/*.mk)
