# LÖVE runs LuaJIT. `make love` builds a folder to drop into a game, and runs an example with it:
# make love EXAMPLE=particles
LOVE_FOLDER := $(BUILD_ROOT)/love/computeshader
EXAMPLE ?= terrain

.PHONY: love love-folder game-modules

love-folder:
	@$(MAKE) --no-print-directory all LUA=luajit
	@rm -rf "$(LOVE_FOLDER)"
	@mkdir -p "$(LOVE_FOLDER)"
	@cp -R lua/computeshader/. LICENSE "$(LOVE_FOLDER)"
	@$(MAKE) --no-print-directory game-modules LUA=luajit NATIVE="$(LOVE_FOLDER)/native/$(SYSTEM)-$$(luajit -e 'print(jit.arch)')"

# The modules, under the names by which base/love_modules.lua finds them.
game-modules: $(MODULES:%=$(BUILD)/computeshader/%.$(EXTENSION))
	@mkdir -p "$(NATIVE)"
	@set -e; for name in $(MODULES); do cp $(BUILD)/computeshader/$$name.$(EXTENSION) "$(NATIVE)/computeshader-$$name.$(EXTENSION)"; done

love: love-folder
	@scripts/packages drivers love
	@echo "Copy $(LOVE_FOLDER) into your game's folder."
	@rm -f $(BUILD_ROOT)/love/$(EXAMPLE).love
	@cd examples/love/$(EXAMPLE) && zip -qr "$(abspath $(BUILD_ROOT))/love/$(EXAMPLE).love" .
	@cd $(BUILD_ROOT)/love && zip -qr $(EXAMPLE).love computeshader
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then love $(BUILD_ROOT)/love/$(EXAMPLE).love; \
	else echo "There is no display. Where there is one, run: love $(BUILD_ROOT)/love/$(EXAMPLE).love"; fi
