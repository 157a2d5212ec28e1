-- A kernel's first build is made before any run. This is the run that it is made for: one whose buffers are long
-- enough and apart, and whose numbers are those of a small square.
local SIDE, ROW, GRID_SIDE, LENGTH = 256.0, 256.0 * 128, 4096.0, 2.0 ^ 26

---@param unit cs.Translation
---@return cs.Sample
return function(unit)
  local axes = unit.geometry.axes or 1
  local function read(input)
    local kind, resource = input.kind, input.resource or {}
    if kind == "size" then
      return input.axis > axes and 1.0 or axes == 1 and ROW or SIDE
    elseif kind == "extent" then
      return (input.axis or resource.grid) and GRID_SIDE or LENGTH
    end
    return kind == "overlap" and 0.0 or resource.capture and resource.capture.value + 0.0 or SIDE
  end
  return { is_guess = true, read = read }
end
