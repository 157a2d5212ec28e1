-- Chooses how to multiply two matrices. Where the product has too few elements to keep the device busy, the terms
-- are divided into parts, whose products are then added in a fixed order.
local kernels = require "computeshader.algorithms.matmul_kernels"
local groups = require "computeshader.algorithms.groups"

local ceil, floor, min, max = math.ceil, math.floor, math.min, math.max

---Parts that one item adds up.
local FAN = 288
---Starting a tile and storing it take as long as so many terms.
local TILE_OVERHEAD = 40

---@class cs.MatmulPlan
---@field kernel cs.Kernel
---@field across integer items
---@field down integer
---@field depth integer terms in each part
---@field step? integer terms in each run, where one part takes several
---@field takes_start? boolean

---@return cs.ColumnAccess
local function access_for(n)
  return n % 4 == 0 and "aligned" or min(n, 4)
end

---Large tiles take turns on the device's units, so the best number of parts is one that leaves few idle in the last turn.
---@return integer parts
local function evenest_parts(k, used, units, most)
  local best, least_time = 1, math.huge
  for parts = 1, most do
    -- A group that has a unit to itself cannot keep it busy.
    local time = max(ceil(used * parts / units), 1.25) * (k / parts + TILE_OVERHEAD)
    if time < least_time then
      best, least_time = parts, time
    end
  end
  return best
end

---@param k integer
---@param used number groups that the product takes in one part
---@param tiling table
---@param multiple integer
---@return integer depth
local function depth_for(k, used, tiling, multiple)
  local parts = max(1, floor(min(tiling.groups / used + (tiling.units and 0 or 0.5), k / tiling.least_terms)))
  parts = tiling.units and evenest_parts(k, used, tiling.units, parts) or parts
  return min(k, multiple * ceil(k / parts / multiple))
end

---@param job cs.Job
---@return cs.MatmulPlan
local function plan_rows(job, m, n, k)
  local tiling = job.shape.matmul_rows
  local used, down = ceil(m * (job.shape.cooperates and groups.LANES or 1) / tiling.items), ceil(n / 4)
  return {
    kernel = job:kernel(kernels.by_rows, access_for(n), n == 1 and k % 4 == 0),
    across = used * tiling.items,
    down = down,
    depth = min(depth_for(k, used * down, tiling, 128), tiling.most_terms or k),
  }
end

---@param job cs.Job
---@param block cs.MatmulShape
---@return cs.MatmulPlan
local function plan_items(job, block, m, n, k)
  local across, down = ceil(n / block.columns), ceil(m / block.rows)
  local depth = depth_for(k, ceil(across / block.across) * ceil(down / block.down), block, 4)
  return {
    kernel = job:kernel(kernels.by_items, block, access_for(n)),
    across = across,
    down = down,
    depth = depth,
    step = depth == k and block.depth or nil,
    takes_start = true,
  }
end

---@param job cs.Job
---@param block cs.MatmulShape
---@return cs.MatmulPlan
local function plan_tiles(job, block, m, n, k)
  local across, down = ceil(n / (block.across * block.columns)), ceil(m / (block.down * block.rows))
  return {
    kernel = job:kernel(kernels.by_groups, block, n % 4 == 0, k % block.depth == 0),
    across = across * block.across * block.down,
    down = down,
    depth = depth_for(k, across * down, block, block.depth),
  }
end

---@param job cs.Job
---@return cs.MatmulPlan
local function plan_for(job, m, n, k)
  local shape = job.shape
  if n <= shape.matmul_rows.columns and k >= shape.matmul_rows.terms then
    return plan_rows(job, m, n, k)
  elseif n <= shape.narrow_matmul.up_to then
    return plan_items(job, shape.narrow_matmul, m, n, k)
  elseif m <= shape.flat_matmul.up_to then
    return plan_items(job, shape.flat_matmul, m, n, k)
  elseif not shape.cooperates then
    return plan_items(job, shape.matmul, m, n, k)
  elseif n <= shape.tall_matmul.up_to and m > 64 then
    return plan_tiles(job, shape.tall_matmul, m, n, k)
  elseif m <= shape.wide_matmul.up_to and n > 64 then
    return plan_tiles(job, shape.wide_matmul, m, n, k)
  elseif m * n < shape.tiny_matmul.below or min(m, n) <= 64 then
    return plan_tiles(job, shape.tiny_matmul, m, n, k)
  end
  return plan_tiles(job, shape.matmul, m, n, k)
end

---@param job cs.Job
---@param out cs.Buffer
---@param a cs.Buffer
---@param b cs.Buffer
---@param m integer
---@param n integer
---@param k integer
---@return cs.Buffer out
return function(job, out, a, b, m, n, k)
  if k == 0 or m * n == 0 then
    out:fill(0, job.options)
    return out
  end
  local plan = job:plan(plan_for, m, n, k)
  local parts, level = ceil(k / plan.depth), 0
  local sums = parts > 1 and job:totals(0, "float", parts * m * n) or out
  local size, step = { plan.across, plan.down, parts }, plan.step or k
  for start = 0, k - 1, step do
    job:run(plan.kernel, size, { sums, a, b, m, n, k, min(step, plan.depth), plan.takes_start and start })
  end
  while parts > 1 do
    local fewer = ceil(parts / FAN)
    level = level + 1
    local totals = fewer > 1 and job:totals(level, "float", fewer * m * n) or out
    local adder = job:kernel(kernels.adder, parts > 8 and 32 or 4)
    job:run(adder, { m * n, fewer }, { totals, sums, m * n, parts, FAN })
    sums, parts = totals, fewer
  end
  return out
end
