-- What differs between OpenCL C and GLSL, word by word. In a template, $1 is the first operand.
local dialects = {}

---@class cs.KernelDialect
---@field words table<string, string> by intrinsic; one that is absent has the same name in both languages
---@field [string] any

dialects.cl = {
  has_pointers = true,
  words = {
    float_bits = "as_$T($1)",
    bits_float = "as_$T($1)",
    to_int = "convert_int_sat($1)",
    angle = "atan2($1, $2)",
    float_remainder = "fmod($1, $2)",
    is_nan = "(isnan($1) != 0)",
    mul_high = "(uint)((ulong)($1) * ($2) >> 32)", -- PoCL's mul_hi is many times slower
    popcount = "(int)popcount($1)",
    leading_zeros = "(int)clz($1)",
    memory_fence = "mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)",
    group_id = "(uint)get_group_id($1)",
    group_count = "(uint)get_num_groups($1)",
    local_id = "(uint)get_local_id($1)",
    atomic_exchange = "atomic_xchg($1, $2)",
    atomic_compare_exchange = "atomic_cmpxchg($1, $2, $3)",
  },
  shared_barrier = "barrier(CLK_LOCAL_MEM_FENCE);",
  full_barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
  function_prefix = "static ",
  axes = { "0", "1", "2" },
}

dialects.glsl = {
  words = {
    float_bits = "floatBitsToUint($1)",
    bits_float = "uintBitsToFloat($1)",
    fabs = "abs($1)",
    fmin = "min($1, $2)",
    fmax = "max($1, $2)",
    is_nan = "isnan($1)",
    popcount = "bitCount(int($1))", -- NVIDIA takes the count of a uint for a uint in min and max
    leading_zeros = "(31 - findMSB($1))",
    memory_fence = "memoryBarrier()",
    group_id = "gl_WorkGroupID.$1",
    group_count = "gl_NumWorkGroups.$1",
    local_id = "gl_LocalInvocationID.$1",
    atomic_add = "atomicAdd($1, $2)",
    atomic_min = "atomicMin($1, $2)",
    atomic_max = "atomicMax($1, $2)",
    atomic_and = "atomicAnd($1, $2)",
    atomic_or = "atomicOr($1, $2)",
    atomic_xor = "atomicXor($1, $2)",
    atomic_exchange = "atomicExchange($1, $2)",
    atomic_compare_exchange = "atomicCompSwap($1, $2, $3)",
    lane = "int(gl_SubgroupInvocationID)",
    subgroup_id = "int(gl_SubgroupID)",
    subgroup_barrier = "subgroupBarrier()",
    ballot = "subgroupBallot($1).x",
    shuffle = "subgroupShuffle($1, $2)",
    shuffle_xor = "subgroupShuffleXor($1, $2)",
  },
  extensions = {
    lane = "GL_KHR_shader_subgroup_basic",
    subgroup_id = "GL_KHR_shader_subgroup_basic",
    subgroup_barrier = "GL_KHR_shader_subgroup_basic",
    ballot = "GL_KHR_shader_subgroup_ballot",
    shuffle = "GL_KHR_shader_subgroup_shuffle",
    shuffle_xor = "GL_KHR_shader_subgroup_shuffle",
  },
  shared_barrier = "memoryBarrierShared(); barrier();",
  full_barrier = "groupMemoryBarrier(); barrier();",
  function_prefix = "",
  axes = { "x", "y", "z" },
}

---NVIDIA's OpenCL: its mem_fence reaches only the group.
dialects.ptx = setmetatable({
  words = setmetatable(
    { memory_fence = '__asm__ volatile("membar.gl;" ::: "memory")' },
    { __index = dialects.cl.words }
  ),
}, { __index = dialects.cl })

return dialects
