-- GLSL: what goes around the user's text, and what its shader declares.
local hidden = require "computeshader.data.hidden"
local tokens = require "computeshader.sources.tokens"

---@class cs.Language
local glsl = {
  title = "GLSL",
  other_backend = "cl",
  layout_rules = "std430",
  options = "",
  packs_small_types = true,
  -- Mesa, NVIDIA, and the rest.
  locations = { "^%d+:(%d+)%(%d+%)", "^%d+%((%d+)%) ?", "%f[%d]%d+:(%d+)%f[:]" },
  link_failures = {},
}

local DEFAULT_VERSION = "430"
-- Past any line of the user's.
local DEFINES_LINE = "#line 9000000\n"

---@param template string
---@return string
local function with_hidden(template)
  local words =
    { SIZE = hidden.SIZE, REPORT = hidden.REPORT, CLAIMED = hidden.CLAIMED, ORIGIN = hidden.FAULT.origin }
  return (template:gsub("%$(%u+)", words))
end

-- A short shader may have made macros of the components' names.
local MAIN = with_hidden [[
#undef main
#undef x
#undef y
#undef z
#undef w
uniform uvec4 $SIZE;
%s
void main() {
  if (%s) cs_main();
%s}
]]

-- No item is left over along an axis on which a group is one wide, and the driver folds that test away.
local AXIS_GUARD = with_hidden "(gl_WorkGroupSize.@ == 1u || gl_GlobalInvocationID.@ < $SIZE.@)"
local GUARD = AXIS_GUARD:gsub("@", "x")
  .. " && "
  .. AXIS_GUARD:gsub("@", "y")
  .. " && "
  .. AXIS_GUARD:gsub("@", "z")

-- Once llvmpipe has used up a shader's iterations, each later loop ends after one.
local REPORT_BLOCK = with_hidden "layout(std430) buffer $REPORT { uint cs_report_words[]; };"
local LOOP_CHECK = with_hidden [[
  uint cs_turns = 0u;
  for (uint cs_left = 2u + ($SIZE.w >> 31); cs_left != 0u; cs_left--) cs_turns++;
  if (cs_turns < 2u && atomicExchange(cs_report_words[$CLAIMED], 1u) == 0u) cs_report_words[$ORIGIN] = $SIZE.w;
]]

function glsl.newest_version(gpu)
  local minor = gpu.version:match("^OpenGL 4%.([3-9])")
  return minor and 400 + 10 * tonumber(minor)
end

function glsl.adapt(unit, scanned, given, taken)
  -- Generated code is plain already.
  return not scanned.words[hidden.SIZE]
      and require("computeshader.sources.engines.adapt")(unit, scanned, given, taken)
    or nil
end

-- What a shader goes on to use after it has asked for an extension with `enable`, which only warns.
local EXTENDED_WORDS = { "subgroup%u", "gl_Subgroup", "%a[136][246]_t", "int8_t", "[fiu][18]6?vec" }

function glsl.explain(log, unit)
  local uses_extended = false
  for _, pattern in ipairs(EXTENDED_WORDS) do
    uses_extended = uses_extended or log:find(pattern) ~= nil
  end
  for at, line in ipairs(unit.lines) do
    local name, behaviour = line:match("^%s*#%s*extension%s+GL_([%w_]+)%s*:%s*(%a+)")
    if name and (behaviour:find("^req") or uses_extended) and log:find(name .. "%f[^%w_]") then
      local origin = unit.origins[at]
      return ("line %d of %s asks for GL_%s, which this OpenGL driver lacks"):format(
        origin.number,
        origin.file,
        name
      )
    end
  end
  -- Only the driver knows the type of a coordinate. `cs_texture` is what Shadertoy's `texture` became.
  -- The patterns are NVIDIA's, Mesa's and glslang's.
  local cast_line =
    unit.lines[tonumber(log:match('%((%d+)%) : error %w+: implicit cast from "vec3" to "vec2"') or "")]
  if
    cast_line and cast_line:find("cs_texture")
    or log:find("cs_texture%(sampler2D, [^,)]*vec3")
    or log:find("'cs_texture' : no matching")
  then
    return "a channel is read as a cube map or a volume, and is 2D unless you say so; "
      .. 'give defines = { SHADERTOY_CHANNEL0 = "samplerCube" } or "sampler3D", with the number of that channel'
  end
end

function glsl.is_foreign(_, scanned)
  local words = scanned.words
  return (words.__kernel or words.kernel) and not words.main
end

---Whether a shader shares out its work by the number of items in its groups, so that an item that is left out
---would leave more undone than its own element.
---@param scanned cs.Scanner
---@return boolean?
local function strides(scanned)
  local list, words = scanned.list, scanned.words
  if words.gl_NumWorkGroups or not (words.gl_LocalInvocationID or words.gl_LocalInvocationIndex) then
    return words.gl_NumWorkGroups
  end
  local header_end = 0
  for at, token in ipairs(list) do
    if token == "for" and at > header_end then
      header_end = tokens.skip(list, at + 1)
    elseif
      token == "while"
      or at < header_end and (token == "gl_WorkGroupSize" or token == "+" and list[at + 1] == "=")
    then
      return true
    end
  end
end

---Whether the items of a group depend on each other, so that none of them can be left out.
---@param scanned cs.Scanner
---@return boolean
local function needs_whole_groups(scanned)
  for word in pairs(scanned.words) do
    if word == "barrier" or word:find("^subgroup%u") then
      return true
    end
  end
  for _, global in ipairs(scanned.globals) do
    if global.qualifiers.shared and not global.block then
      return true
    end
  end
  return not scanned.words[hidden.SIZE] and strides(scanned) or false
end

function glsl.assemble(unit, scanned, defines, gpu)
  local words, version = scanned.words, unit.version or DEFAULT_VERSION
  local checks_loops = gpu.features.loop_limit and (words["for"] or words["while"])
  local guards = not needs_whole_groups(scanned)
  -- Generated code declares the hidden size, and makes both checks itself.
  local wraps = scanned.bodies.main and not words[hidden.SIZE] and (guards or checks_loops)
  local head = "#version " .. version .. "\n" .. DEFINES_LINE .. defines
  local tail = ""
  if wraps then
    local is_old = (tonumber(version:match("^%d+")) or 0) < 430 and not version:find("es")
    head = head
      .. (checks_loops and is_old and "#extension GL_ARB_shader_storage_buffer_object : enable\n" or "")
    head = head .. "#define main cs_main\n"
    local guard = guards and GUARD or "true"
    tail = MAIN:format(checks_loops and REPORT_BLOCK or "", guard, checks_loops and LOOP_CHECK or "")
  end
  -- A block that names no layout may have any. These are the ones that our types follow.
  local storage_default, uniform_default = "", ""
  for _, global in ipairs(scanned.globals) do
    if global.block and global.qualifiers.buffer then
      storage_default = "layout(std430) buffer; "
    elseif global.block then
      uniform_default = "layout(std140) uniform; "
    end
  end
  local defaults = storage_default .. uniform_default
  local first = unit.first_code or 1
  local before, after = table.concat(unit.lines, "\n", 1, first - 1), table.concat(unit.lines, "\n", first)
  return head .. "#line 1\n" .. before .. (first > 1 and "\n" or "") .. defaults .. after .. "\n" .. tail
end

function glsl.condition_probe(condition, version)
  local text = "#version %s\n#extension GL_ARB_compute_shader : enable\n"
    .. "#if %s\nlayout(local_size_x = 2) in;\n#else\nlayout(local_size_x = 1) in;\n#endif\nvoid main() {}\n"
  return text:format(version or DEFAULT_VERSION, condition)
end

function glsl.declare(name, _, scanned)
  local declarations = {}
  for _, global in ipairs(scanned.globals) do
    declarations[#declarations + 1] = (global.block or global.qualifiers.uniform) and global or nil
  end
  return { name = name, declarations = declarations, whole_groups = needs_whole_groups(scanned) }
end

return glsl
