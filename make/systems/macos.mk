# The gl module only copies to and from a caller's context there. GLFW needs Apple's own tools.
EXTENSION := dylib
MODULES := core cl gl png
INSTALLED_MODULES = $(MODULES)
SYSTEM_FLAGS := -fPIC
SYSTEM_LIBRARIES := -undefined dynamic_lookup
