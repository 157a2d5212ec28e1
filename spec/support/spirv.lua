-- SPIR-V for the specs, made from source by the usual tools.
local assert = require "luassert"
local support = require "spec.support"

local spirv = {}

local function through(command, input)
  local output
  support.in_folder({ input = input }, function(folder)
    local log, status = support.shell(("cd %s && %s"):format(support.quote(folder), command))
    assert.equal(0, status, log)
    output = support.read_file(folder .. "/output")
  end)
  return output
end

function spirv.from_cl(source, flags)
  local format =
    "clang-14 -x cl -c -emit-llvm -target spir64 -cl-std=CL2.0 -O2 -fno-discard-value-names %s input -o bitcode"
  return through(format:format(flags or "") .. " && llvm-spirv-14 bitcode -o output", source)
end

function spirv.from_glsl(source, flags)
  return through(
    ("glslangValidator %s -S comp input -o output"):format(flags or "-G"),
    "#version 450\n" .. source
  )
end

-- The module with `pattern` replaced in its assembly.
function spirv.edit(bytes, pattern, replacement)
  local text, count = through("spirv-dis input -o output", bytes):gsub(pattern, replacement)
  assert.is_true(count > 0, pattern)
  return through("spirv-as --target-env spv1.0 input -o output", text)
end

function spirv.validate(bytes)
  through("spirv-val --target-env opengl4.5 input && touch output", bytes)
end

return spirv
