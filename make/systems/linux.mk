EXTENSION := so
SYSTEM_FLAGS := -fPIC -fno-plt
SYSTEM_LIBRARIES := -pthread -ldl
