# LÖVE runs LuaJIT. `make love` builds a folder to drop into a game, and runs an example with it:
# make love EXAMPLE=particles
LOVE_FOLDER := $(BUILD_ROOT)/love/computeshader
EXAMPLE ?= terrain

.PHONY: love love-folder

love-folder:
	@$(MAKE) --no-print-directory all LUA=luajit
	@rm -rf "$(LOVE_FOLDER)"
	@mkdir -p "$(LOVE_FOLDER)"
	@cp -R lua/computeshader/. LICENSE $(MODULES:%=$(BUILD_ROOT)/luajit/computeshader/%.so) "$(LOVE_FOLDER)"

love: love-folder
	@scripts/packages drivers love
	@echo "Copy $(LOVE_FOLDER) into your game's folder."
	@rm -f $(BUILD_ROOT)/love/$(EXAMPLE).love
	@cd examples/love/$(EXAMPLE) && zip -qr "$(abspath $(BUILD_ROOT))/love/$(EXAMPLE).love" .
	@cd $(BUILD_ROOT)/love && zip -qr $(EXAMPLE).love computeshader
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then love $(BUILD_ROOT)/love/$(EXAMPLE).love; \
	else echo "There is no display. Where there is one, run: love $(BUILD_ROOT)/love/$(EXAMPLE).love"; fi
