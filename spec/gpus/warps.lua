-- Makes an OpenCL device with sub-groups of 32 pass for NVIDIA's. The library then generates the code that only
-- NVIDIA gets, and each of its functions in PTX is replaced here by one that does the same in OpenCL C.
local core = require "computeshader.core"

local BODIES = {
  cs_lane = "return get_sub_group_local_id();",
  cs_subgroup_barrier = "sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
  cs_ballot = "return sub_group_ballot(condition).x;",
  cs_agree = "uint mask = sub_group_ballot(bit != 0).x; return bit ? mask : ~mask;",
  cs_shuffle = "return sub_group_shuffle(word, lane & 31);",
  cs_shuffle_xor = "return sub_group_shuffle(word, (get_sub_group_local_id() ^ lane) & 31);",
  cs_shuffle_up = "uint i = get_sub_group_local_id(); return sub_group_shuffle(word, i < lane ? i : i - lane);",
  cs_shuffle_down = "uint i = get_sub_group_local_id(); return sub_group_shuffle(word, i + lane > 31 ? i : i + lane);",
  cs_add_float = [[
    uint seen = 0, old;
    do {
      old = seen;
      seen = atomic_cmpxchg((global uint*)place, old, as_uint(as_float(old) + value));
    } while (seen != old);
    return as_float(old);]],
}
local FENCE = "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device)"

local function without_ptx(text)
  text = text:gsub('__asm__ volatile%("membar%.gl;"[^)]*%)', FENCE)
  text = text:gsub("(cs_[%w_]+)(%b()) (%b{})", function(name, parameters, body)
    if body:find("__asm__") and BODIES[name] then
      return ("%s%s { %s }"):format(name, parameters, BODIES[name])
    end
  end)
  local left = text:match("[^\n]*__asm__[^\n]*")
  return left and error("spec/gpus/warps.lua has nothing to put in place of this PTX:\n" .. left) or text
end

local describe_device, program = core.describe_device, core.program

function core.describe_device(gpu)
  local facts, kind, message = describe_device(gpu)
  if facts and facts.backend == "cl" then
    facts.extensions = facts.extensions .. " cl_nv_device_attribute_query"
  end
  return facts, kind, message
end

function core.program(gpu, code, flags, kind, ...)
  if kind == "text" and code:find("__asm__") then
    code, flags = without_ptx(code), flags .. " -cl-std=CL3.0"
  end
  return program(gpu, code, flags, kind, ...)
end
