-- The sizes of the algorithms' jobs: small, awkward and large. peers/algorithms.py has the same.
---@param on_gpu boolean
return function(on_gpu)
  local side = on_gpu and 4096 or 1024
  return {
    lengths = { 1000, 1000003, on_gpu and 2 ^ 28 or 2 ^ 24 },
    sort_lengths = { 1000, 50021, 1000003, on_gpu and 2 ^ 26 or 2 ^ 22 },
    -- m, n and k
    products = {
      { 64, 64, 64 },
      { 1001, 1001, 1001 },
      { side, side, side },
      { 4096, 1, 4096 },
      { 1, 4096, 4096 },
      { 1000003, 4, 4 },
      { 64, 64, 100003 },
    },
  }
end
