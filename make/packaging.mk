# `make rock` packs the last commit as build/rock/*.src.rock. `make test-install` tries each way to install it.
VERSION := $(shell sed -n 's/^cs._VERSION = "\(.*\)"/\1/p' lua/computeshader/init.lua)
ARCHIVE := computeshader-$(VERSION)
RELEASE := $(ARCHIVE)-1

.PHONY: rock test-install install-command

# The command finds the modules under PREFIX, whether or not the interpreter looks there.
install-command:
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	prefix=$$(realpath -ms "$(PREFIX)") && lua="$$prefix/share/lua/$(LUA_VERSION)" && { \
	  echo "#!$$(command -v $(LUA))"; \
	  echo "package.path = [[$$lua/?.lua;$$lua/?/init.lua;]] .. package.path"; \
	  echo "package.cpath = [[$$prefix/lib/lua/$(LUA_VERSION)/?.$(EXTENSION);]] .. package.cpath"; \
	  sed 1d bin/computeshader; } >"$(DESTDIR)$(PREFIX)/bin/computeshader"
	chmod 755 "$(DESTDIR)$(PREFIX)/bin/computeshader"

# The release's rockspec is the development one with a version, and an archive for its source.
rock:
	@scripts/packages rocks
	@rm -rf $(BUILD_ROOT)/rock && mkdir -p $(BUILD_ROOT)/rock
	git archive --prefix=$(ARCHIVE)/ -o $(BUILD_ROOT)/rock/$(ARCHIVE).tar.gz HEAD
	git show HEAD:rockspec/computeshader-dev-1.rockspec | sed -e 's/^version = .*/version = "$(VERSION)-1"/' \
	  -e '/^-- `luarocks make`/d' -e 's/^source = .*/source = { url = "$(ARCHIVE).tar.gz", dir = "$(ARCHIVE)" }/' \
	  >$(BUILD_ROOT)/rock/$(RELEASE).rockspec
	cd $(BUILD_ROOT)/rock && zip -qj $(RELEASE).src.rock $(ARCHIVE).tar.gz $(RELEASE).rockspec

test-install: rock
	@scripts/packages build drivers
	scripts/try-installs $(BUILD_ROOT)/rock/$(RELEASE).src.rock
