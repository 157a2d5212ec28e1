@%SPEC_EXECUTABLE% "%~dp0..\tool.lua" spirv-val %*
