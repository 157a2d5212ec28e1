include make/third-party/opencl.mk

# With MinGW. A DLL must name the interpreter's own, and needs none of the compiler's.
EXTENSION := dll
INSTALLED_MODULES = $(MODULES)
# Windows has no visibility, and the compiler would say so for each function.
SYSTEM_FLAGS := -Wno-attributes
LUA_LIBRARY = $(shell pkg-config --libs $(LUA_PACKAGE))
SYSTEM_LIBRARIES = $(LUA_LIBRARY) -static-libgcc -Wl,--exclude-libs,ALL
gl_LIBRARIES += -lopengl32 -lgdi32 -Wl,--wrap=epoxy_gles2_dlsym,--wrap=epoxy_gles3_dlsym
window_LIBRARIES := -lglfw3 -lgdi32
# The others are layers for Linux's OpenCL loader, which lies beneath Wine's.
DOUBLES := faults gl_caller process wine wine_opencl
DOUBLE_LIBRARIES := -lopengl32 -lgdi32
$(BUILD)/doubles/wine_opencl.dll: SYSTEM_FLAGS += -DEACH_FUNCTION="$$($(OPENCL_NAMES) | grep -v ^clGetExtension | sort -u | sed 's/.*/X(&)/' | xargs)"
