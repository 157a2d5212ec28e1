-- LÖVE 12's compute shaders, which are GLSL under other names.
local NAMES = {
  "computemain main",
  "COMPUTE 1",
  "love_ThreadGroupCount gl_NumWorkGroups",
  "love_ThreadGroupID gl_WorkGroupID",
  "love_ThreadGroupSize gl_WorkGroupSize",
  "love_GlobalThreadID gl_GlobalInvocationID",
  "love_LocalThreadID gl_LocalInvocationID",
  "love_LocalThreadIndex gl_LocalInvocationIndex",
  "extern uniform",
  "number float",
  "Image sampler2D",
  "VolumeImage sampler3D",
  "ArrayImage sampler2DArray",
  "CubeImage samplerCube",
  "Texel(image, place) textureLod(image, place, 0.0)",
}

---The entry is looked for in the text, since it may be behind `#ifdef COMPUTE`.
---@param adaptation cs.Adaptation
---@return boolean is_loves
return function(adaptation)
  if not adaptation:find("%f[%w_]computemain%f[^%w_]") then
    return false
  end
  adaptation.defines, adaptation.is_early = NAMES, true
  return true
end
