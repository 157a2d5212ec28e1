-- Proves our layouts against the drivers. Lua packs random structs; a kernel lists their numbers one by one,
-- and writes them, each made one larger, to a struct that Lua unpacks.
local cs = require "computeshader"
local support = require "spec.support"

local PROGRAMS, STRUCTS_A_PROGRAM = 4, 8

local SCALARS = {
  cl = { "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double" },
  gl = { "int", "uint", "float", "double" },
}
for backend, names in pairs(SCALARS) do
  names[#names] = support.device(backend).features.double and "double" or nil
end
local GLSL_PREFIXES = { int = "i", uint = "u", float = "", double = "d" }

-- Each generator returns a type, its name and array suffix in source, and `fill(path, leaves)`, which makes a value.
local function generator(backend, random, definitions)
  local function leaf(path, leaves)
    leaves[#leaves + 1] = path
    return #leaves % 100
  end

  local function list_of(count, fill, format)
    return function(path, leaves)
      return support.list(count, function(i)
        return fill(path .. format:format(i), leaves)
      end)
    end
  end

  local function vector(scalar, count)
    if backend == "gl" then
      local name = GLSL_PREFIXES[scalar] .. "vec" .. count
      return name, name, "", list_of(count, leaf, "[%d]")
    end
    local is_ambiguous = count > 4 and scalar:find("int")
    return scalar .. (is_ambiguous and "x" or "") .. count, scalar .. count, "", list_of(count, leaf, ".s%x")
  end

  local any

  local function struct(depth)
    local fields, lines, fills = {}, {}, {}
    for i = 1, random(1, 4) do
      local spec, name, suffix, fill = any(depth + 1)
      fields[i], lines[i], fills["f" .. i] = { "f" .. i, spec }, ("%s f%d%s;"):format(name, i, suffix), fill
    end
    local name = "S" .. #definitions
    local format = backend == "gl" and "struct NAME { %s };" or "typedef struct { %s } NAME;"
    definitions[#definitions + 1] = format:gsub("NAME", name):format(table.concat(lines, " "))
    return cs.struct(fields),
      name,
      "",
      function(path, leaves)
        local value = {}
        for _, field in ipairs(fields) do
          value[field[1]] = fills[field[1]](path .. "." .. field[1], leaves)
        end
        return value
      end
  end

  function any(depth)
    local choice, scalar = random(1, depth < 3 and 7 or 5), SCALARS[backend][random(1, #SCALARS[backend])]
    if choice <= 2 then
      return scalar, scalar, "", leaf
    elseif choice <= 4 then
      return vector(scalar, ({ 2, 3, 4, 8, 16 })[random(1, backend == "gl" and 3 or 5)])
    elseif choice == 5 then
      local size = random(2, 4)
      local _, column, _, fill = vector("float", size)
      local name = "mat" .. size
      return name,
        backend == "gl" and name or column,
        backend == "gl" and "" or "[" .. size .. "]",
        list_of(size, fill, "[%d]")
    elseif choice == 6 then
      return struct(depth)
    end
    local count, spec, name, suffix, fill = random(1, 3), any(depth + 1)
    return cs.array(spec, count), name, "[" .. count .. "]" .. suffix, list_of(count, fill, "[%d]")
  end

  return struct
end

local function plus_one(value)
  if type(value) == "number" then
    return value + 1
  end
  local result = {}
  for key, inner in pairs(value) do
    result[key] = plus_one(inner)
  end
  return result
end

support.on_each_backend("the layout of random structs", function(gpu)
  for seed = 1, PROGRAMS do
    it("is the driver's, for seed " .. seed, function()
      local definitions, leaves, parameters, arguments, expected = {}, {}, {}, {}, {}
      local struct = generator(gpu.backend, support.random(seed * 7919), definitions)
      for i = 1, STRUCTS_A_PROGRAM do
        local spec, name, _, fill = struct(0)
        local values = { fill(("b%d[0]"):format(i), leaves), fill(("b%d[1]"):format(i), leaves) }
        local format = gpu.backend == "gl" and "buffer B# { %s b#[]; };" or "global %s *b#,"
        parameters[i], arguments[i], expected[i] =
          format:gsub("#", i):format(name), gpu:buffer(spec, values), plus_one(values)
      end
      local body = {}
      for i, path in ipairs(leaves) do
        body[i] = (gpu.backend == "gl" and "seen[%d] = int(%s); %s += 1;" or "seen[%d] = %s; %s += 1;"):format(
          i - 1,
          path,
          path
        )
      end
      local frame = gpu.backend == "gl"
          and "layout(local_size_x = 1) in; %s %s buffer Seen { int seen[]; }; void main() { %s }"
        or "%s kernel void k(%s global int *seen) { %s }"
      arguments.seen = gpu:buffer("int", #leaves)
      gpu
        :program(
          frame:format(
            table.concat(definitions, "\n"),
            table.concat(parameters, "\n"),
            table.concat(body, "\n")
          )
        )
        :run(1, arguments)
      local numbers = support.list(#leaves, function(i)
        return (i + 1) % 100
      end)
      assert.same(numbers, arguments.seen:totable())
      for i, values in ipairs(expected) do
        assert.same(values, arguments[i]:totable())
      end
    end)
  end
end)
