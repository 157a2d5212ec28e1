# Builds for other systems, from Debian on x86-64. MinGW builds for Windows, and Zig's C compiler for the rest.
PORTS := windows-x64 linux-x64 macos-arm64 macos-x64
CACHE := $(shell scripts/ports-cache)
DIST := $(BUILD_ROOT)/dist
JOBS = $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))
THIRD_PARTY = $(MAKE) --no-print-directory $(JOBS) -f make/third-party

ZIG_VERSION := 0.13.0
ZIG := $(CACHE)/zig-$(ZIG_VERSION)/ziglang/zig
MINGW := x86_64-w64-mingw32-

windows-x64_TOOLS := CC=$(MINGW)gcc AR=$(MINGW)ar
linux-x64_TOOLS := CC="$(ZIG) cc -target x86_64-linux-gnu.2.18" AR="$(ZIG) ar"
macos-arm64_TOOLS := CC="$(ZIG) cc -target aarch64-macos.11.0" AR="$(ZIG) ar"
macos-x64_TOOLS := CC="$(ZIG) cc -target x86_64-macos.10.13" AR="$(ZIG) ar"

windows-x64_SETTINGS = LUA_FLAGS=-I$(CACHE)/windows/$(LUA_PACKAGE) \
  LUA_LIBRARY=$(CACHE)/windows/$(LUA_PACKAGE)/lua$(subst .,,$(LUA_VERSION)).dll png_LIBRARIES="-lspng -l:libz.a"
linux-x64_SETTINGS := window_LIBRARIES="-lglfw3 -lX11"
macos-arm64_SETTINGS = cl_LIBRARIES=$(CACHE)/$(1)/lib/libOpenCL.tbd png_LIBRARIES="-lspng $(CACHE)/$(1)/lib/libz.tbd"
macos-x64_SETTINGS = $(macos-arm64_SETTINGS)

# The variables that choose a port, for the third parties' makefiles and for this one.
port = PORT=$(1) SYSTEM=$(firstword $(subst -, ,$(1))) $($(1)_TOOLS)
make_port = $(MAKE) --no-print-directory $(JOBS) $(port) $($(1)_SETTINGS) BUILD_ROOT=$(BUILD_ROOT)/$(1) \
  CFLAGS="-O2 -g0 -Werror" CPPFLAGS="-isystem $(CACHE)/$(1)/include -DSPNG_STATIC" LDFLAGS="-s -L$(CACHE)/$(1)/lib"

.PHONY: windows windows-doubles test-windows windows-interpreters $(PORTS:%=libraries-%) $(PORTS:%=dist-%) dist

$(ZIG):
	@scripts/packages ports
	python3 -m pip install --quiet --root-user-action=ignore --target $(CACHE)/zig-$(ZIG_VERSION) ziglang==$(ZIG_VERSION)

windows-interpreters:
	@scripts/packages build ports
	@+$(THIRD_PARTY)/interpreters.mk

libraries-windows-x64: windows-interpreters
libraries-linux-x64 libraries-macos-arm64 libraries-macos-x64: $(ZIG)
$(PORTS:%=libraries-%): libraries-%:
	@+$(THIRD_PARTY)/libraries.mk $(call port,$*)

# make windows [LUA=luajit] leaves the modules in build/windows-x64.
windows: libraries-windows-x64
	@+$(call make_port,windows-x64) modules

windows-doubles: windows
	@+$(call make_port,windows-x64) doubles

# The suite under Wine on LuaJIT, which LÖVE has, and on Lua 5.4 the specs that are near the system.
# It takes ARGUMENTS, as `make check` does. The runner itself is a Linux program, with one job more
# than there are cores, since specs wait for the one display.
NEAR_THE_SYSTEM := spec/data spec/devices spec/memory spec/ports spec/programs spec/repl spec/run \
  spec/graphics/context_spec.lua spec/graphics/window_spec.lua spec/reliability/process_spec.lua
test-windows: dist
	@scripts/packages drivers test wine
	@+$(THIRD_PARTY)/love.mk
	@set -e; for lua in $(INTERPRETERS); do $(MAKE) --no-print-directory all doubles windows-doubles LUA=$$lua; done
	$(call under_wine,luajit) $(ARGUMENTS)
	$(call under_wine,lua5.4) $(or $(ARGUMENTS),$(NEAR_THE_SYSTEM))

under_wine = BUILD_ROOT=$(BUILD_ROOT) scripts/with-wine scripts/with "$$(command -v $(1))" spec/support/parallel.lua \
  --jobs=$$(($$(nproc) + 1))

$(PORTS:%=dist-%): LUA := luajit
$(PORTS:%=dist-%): LUA_PACKAGE := luajit
$(PORTS:%=dist-%): LUA_VERSION := 5.1
$(PORTS:%=dist-%): dist-%: libraries-%
	@+$(call make_port,$*) game-modules LUA=luajit NATIVE=$(DIST)/computeshader/native/$*

# One folder for a LÖVE game on every system, as a zip.
dist:
	@scripts/packages build ports
	@rm -rf $(DIST) && mkdir -p $(DIST)/computeshader/licenses
	@set -e; for name in $(PORTS); do $(MAKE) --no-print-directory dist-$$name; done
	@cp -R lua/computeshader/. LICENSE $(DIST)/computeshader
	@scripts/licenses $(CACHE) $(dir $(ZIG)) $(DIST)/computeshader/licenses
	@scripts/check-dist $(DIST)/computeshader/native
	@cd $(DIST) && zip -9qr $(ARCHIVE).zip computeshader
	@echo "Unpack $(DIST)/$(ARCHIVE).zip into your game's folder."
