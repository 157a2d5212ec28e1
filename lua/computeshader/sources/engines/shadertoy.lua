-- Shadertoy's `mainImage`, run once for each pixel of the image `iPicture`. Its y axis points up and ours down,
-- so rows are turned over where the picture is written and where a channel is read.

-- Each has an initial value, so a run may leave it out.
local UNIFORMS = {
  { "iTime", "float iTime = 0.0" },
  { "iTimeDelta", "float iTimeDelta = 1.0 / 60.0" },
  { "iFrame", "int iFrame = 0" },
  { "iFrameRate", "float iFrameRate = 60.0" },
  { "iMouse", "vec4 iMouse = vec4(0.0)" },
  { "iDate", "vec4 iDate = vec4(0.0)" },
  { "iSampleRate", "float iSampleRate = 44100.0" },
  { "iChannelTime", "float iChannelTime[4] = float[4](0.0, 0.0, 0.0, 0.0)" },
}

-- Images have no smaller levels, so what chooses a level is ignored.
local READS = [[
vec4 cs_texture(sampler2D cs_s, vec2 cs_p) { return textureLod(cs_s, vec2(cs_p[0], 1.0 - cs_p[1]), 0.0); }
vec4 cs_texture(sampler2D cs_s, vec2 cs_p, float cs_level) { return cs_texture(cs_s, cs_p); }
vec4 cs_texture(sampler2D cs_s, vec2 cs_p, vec2 cs_dx, vec2 cs_dy) { return cs_texture(cs_s, cs_p); }
vec4 cs_texelFetch(sampler2D cs_s, ivec2 cs_p, int cs_level) {
  ivec2 cs_last = textureSize(cs_s, 0) - 1;
  bool cs_inside = clamp(cs_p, ivec2(0), cs_last) == cs_p;
  return cs_inside ? texelFetch(cs_s, ivec2(cs_p[0], cs_last[1] - cs_p[1]), 0) : vec4(0.0);
}
]]

-- For a channel that is a cube map or a volume. Neither has a bottom row to turn over.
local READS_BY_VEC3 = [[
vec4 cs_texture(@ cs_s, vec3 cs_p) { return textureLod(cs_s, cs_p, 0.0); }
vec4 cs_texture(@ cs_s, vec3 cs_p, float cs_level) { return cs_texture(cs_s, cs_p); }
]]

local MAIN = [[
void main() {
  ivec2 cs_at = ivec2(gl_GlobalInvocationID);
  vec4 cs_color = vec4(0.0);
  mainImage(cs_color, vec2(cs_coord()));
  imageStore(iPicture, cs_at, %s);
}]]

local PICTURE = [[
writeonly uniform image2D iPicture;
vec4 cs_coord() {
  return vec4(gl_GlobalInvocationID[0], imageSize(iPicture)[1] - 1 - int(gl_GlobalInvocationID[1]), 0.0, 0.5) + 0.5;
}
]]

local RENAMED = {
  texture = "cs_texture",
  textureLod = "cs_texture",
  textureGrad = "cs_texture",
  texelFetch = "cs_texelFetch",
  gl_FragCoord = "cs_coord()",
}
-- Names that WebGL leaves free and desktop GLSL does not.
for word in ("noise1 noise2 noise3 noise4 buffer shared packed"):gmatch("%S+") do
  RENAMED[word] = "cs_" .. word
end

-- Names from before 2017. A shader may since have been given its own definitions of them.
local OLD_NAMES = {
  iGlobalTime = "iTime",
  texture2D = "cs_texture",
  texture2DLodEXT = "cs_texture",
  textureCube = "cs_texture",
}

---@param renamed table<string, string>
---@return fun(code: string): string
local function rewriter(renamed)
  return function(code)
    -- WebGL starts the colour at zero, and short shaders add to it.
    return (code:gsub("[%w_]+", renamed):gsub("(mainImage%s*%(%s*)out(%s)", "%1inout%2"))
  end
end

---@param adaptation cs.Adaptation
---@return boolean is_shadertoys
return function(adaptation)
  local scanned = adaptation.scanned
  if not scanned.bodies.mainImage then
    for entry, what in pairs({
      mainCubemap = "Shadertoy's cube map pass",
      mainSound = "Shadertoy's sound pass",
    }) do
      if scanned.bodies[entry] then
        adaptation:refuse(entry, what, "call it from a mainImage or a main of your own")
      end
    end
    return false
  end
  for _, word in ipairs({ "dFdx", "dFdy", "fwidth" }) do
    if scanned.words[word] and not scanned.bodies[word] then
      adaptation:refuse(
        word,
        "a derivative between pixels",
        "use the size of a pixel, such as 1.0 / iResolution.y"
      )
    end
  end
  if scanned.words.discard then
    adaptation:refuse("discard", "dropping a pixel", "set its colour and return")
  end
  local declared = {}
  for _, global in ipairs(scanned.globals) do
    declared[global.name or ""] = true
  end
  -- The text is searched, since the macros below may bring more of it into force.
  local function is_needed(name)
    return not declared[name] and not adaptation.given[name] and adaptation:find(name .. "%f[^%w_]")
  end
  local parts =
    { PICTURE, READS, READS_BY_VEC3:gsub("@", "samplerCube"), (READS_BY_VEC3:gsub("@", "sampler3D")) }
  local defines, sizes = adaptation.defines, {}
  local renamed = setmetatable({}, { __index = RENAMED })
  for old, new in pairs(OLD_NAMES) do
    renamed[old] = scanned.words[old] and not (declared[old] or scanned.bodies[old]) and new or nil
  end
  for _, uniform in ipairs(UNIFORMS) do
    local is_used = is_needed(uniform[1]) or uniform[1] == renamed.iGlobalTime and not declared.iTime
    parts[#parts + 1] = is_used and "uniform " .. uniform[2] .. ";" or nil
  end
  for i = 0, 3 do
    local name, kind =
      is_needed("iChannel" .. i) and "iChannel" .. i, adaptation.given["SHADERTOY_CHANNEL" .. i]
    local size = kind == "sampler3D" and "vec3(textureSize(%s, 0))" or "vec3(textureSize(%s, 0), 1.0)"
    parts[#parts + 1] = name and ("uniform %s %s;"):format(kind or "sampler2D", name) or nil
    sizes[i + 1] = name and size:format(name) or "vec3(0.0)"
  end
  for name, value in pairs({
    iResolution = "vec3(imageSize(iPicture), 1.0)",
    iChannelResolution = ("vec3[4](%s)"):format(table.concat(sizes, ", ")),
    HW_PERFORMANCE = "1",
  }) do
    defines[#defines + 1] = is_needed(name) and name .. " " .. value or nil
  end
  table.sort(defines)
  local keeps_alpha = (adaptation.given.SHADERTOY_BUFFER or "0") ~= "0"
  adaptation.before = table.concat(parts, " "):gsub("\n", " ")
  adaptation.after = MAIN:format(keeps_alpha and "cs_color" or "vec4(vec3(cs_color), 1.0)"):gsub("\n", " ")
  adaptation.group_size = { 8, 8, 1 }
  table.insert(adaptation.rewrites, rewriter(renamed))
  return true
end
